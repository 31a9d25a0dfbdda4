export const EXIT = { failed: 1, badUsage: 2, nothingFound: 3 };
