export default { test: { include: ["kit.suite.ts"] } };
