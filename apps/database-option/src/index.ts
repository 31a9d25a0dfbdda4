export { databaseOption, withoutUrls } from "./option.ts";
export { withSaver } from "./with-saver.ts";
