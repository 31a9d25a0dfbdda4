export { describeSaver, describeTransactionalSaver } from "./describe-saver.ts";
export type { SaverFixture, TransactionalSaverFixture } from "./fixture.ts";
export { Writer } from "./writer.ts";
