import { resolve } from "node:path";
import { findPrograms, fromDebian, isProgram, requireProgram } from "@perdure/test-servers";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"];
const ON_MACOS = [
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
  "/Applications/Chromium.app/Contents/MacOS/Chromium",
];

/** The path of a Chromium or Chrome. Where there is none, root gets Debian's, and anyone else an error. */
export async function findBrowser() {
  const chosen = process.env.PERDURE_TEST_BROWSER;
  if (chosen) {
    const path = isProgram(chosen) ? resolve(chosen) : findPrograms(chosen)[0];
    if (path) return path;
    throw new Error(
      `PERDURE_TEST_BROWSER is ${JSON.stringify(chosen)}, which is not a program. Set it to the path of a Chromium or Chrome.`,
    );
  }
  return requireProgram({
    title: "Chromium or Chrome",
    find: () => NAMES.flatMap((name) => findPrograms(name))[0] ?? ON_MACOS.find(isProgram),
    installers: [fromDebian("chromium")],
    otherwise:
      "On macOS, run `brew install --cask google-chrome`. Or set PERDURE_TEST_BROWSER to the path of one.",
  });
}
