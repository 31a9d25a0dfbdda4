export { describeSaver, describeTransactionalSaver } from "./describe-saver.ts";
export { describeStore } from "./describe-store.ts";
export type { SaverFixture, SaverTraits, TransactionalSaverFixture } from "./fixture.ts";
export type { StoreFixture } from "./store-fixture.ts";
export { Writer } from "./writer.ts";
