import { execFileSync } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"];
const ON_MACOS = [
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
  "/Applications/Chromium.app/Contents/MacOS/Chromium",
];

function isProgram(path) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function onPath(name) {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, name)).find(isProgram);
}

function installed() {
  return NAMES.map(onPath).find(Boolean) ?? ON_MACOS.find(isProgram);
}

function missing(problem, cause) {
  const command =
    process.platform === "darwin" ? "brew install --cask google-chrome" : "sudo apt-get install chromium";
  return new Error(
    `${problem} Run \`${command}\`, or set PERDURE_TEST_BROWSER to the path of a Chromium or Chrome.`,
    { cause },
  );
}

function install() {
  process.stderr.write("The browser tests found no Chromium or Chrome. Installing chromium with apt-get.\n");
  const options = {
    env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" },
    stdio: ["ignore", "ignore", "pipe"],
  };
  const aptGet = (...args) => execFileSync("apt-get", ["-o", "DPkg::Lock::Timeout=120", ...args], options);
  try {
    aptGet("update");
    aptGet("install", "--yes", "--no-install-recommends", "chromium");
  } catch (error) {
    throw missing("apt-get could not install chromium.", error);
  }
}

/** The path of a Chromium or Chrome. Where there is none, root gets Debian's, and anyone else an error. */
export function findBrowser() {
  const chosen = process.env.PERDURE_TEST_BROWSER;
  if (chosen) {
    const path = isProgram(chosen) ? resolve(chosen) : onPath(chosen);
    if (path) return path;
    throw missing(`PERDURE_TEST_BROWSER is ${JSON.stringify(chosen)}, which is not a program.`);
  }
  if (!installed() && process.getuid?.() === 0 && onPath("apt-get")) install();
  const path = installed();
  if (path) return path;
  throw missing("The browser tests need Chromium or Chrome, and found neither.");
}
