// Drives headless Chromium over its DevTools pipe. It can reach 127.0.0.1 and nothing else.
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const FLAGS = [
  "--headless",
  "--no-sandbox", // which cannot start as root
  "--disable-gpu",
  "--window-size=1100,700",
  "--disable-dev-shm-usage",
  "--remote-debugging-pipe",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-extensions",
  "--disable-sync",
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

export function launch() {
  const profile = mkdtempSync(join(tmpdir(), "samebits-"));
  const stdio = ["ignore", "ignore", "ignore", "pipe", "pipe"];
  const browser = spawn("chromium", [...FLAGS, `--user-data-dir=${profile}`, "about:blank"], {
    stdio,
  });
  const messages = new EventEmitter();
  const exited = once(browser, "exit");
  let unread = "";
  browser.stdio[4].setEncoding("utf8").on("data", (chunk) => {
    const texts = (unread + chunk).split("\0");
    unread = texts.pop();
    for (const message of texts.map((text) => JSON.parse(text))) {
      messages.emit(String(message.id ?? `${message.sessionId} ${message.method}`), message);
    }
  });

  let lastId = 0;
  async function send(method, params = {}, sessionId = undefined) {
    const id = ++lastId;
    browser.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    const [{ result, error }] = await once(messages, String(id));
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  async function open(url) {
    const { targetId } = await send("Target.createTarget", { url: "about:blank" });
    const { sessionId } = await send("Target.attachToTarget", { targetId, flatten: true });
    await send("Page.enable", {}, sessionId);
    const loaded = once(messages, `${sessionId} Page.loadEventFired`);
    await send("Page.navigate", { url }, sessionId);
    await loaded;
    return {
      /** Runs a function on the page's main thread. */
      async evaluate(body) {
        const call = { expression: `(${body})()`, awaitPromise: true, returnByValue: true };
        const { result, exceptionDetails } = await send("Runtime.evaluate", call, sessionId);
        if (exceptionDetails) throw new Error(result.description);
        return result.value;
      },
      async screenshot() {
        return Buffer.from((await send("Page.captureScreenshot", {}, sessionId)).data, "base64");
      },
    };
  }

  async function close() {
    send("Browser.close");
    await exited;
    rmSync(profile, { recursive: true, maxRetries: 10 });
  }

  return { open, close };
}
