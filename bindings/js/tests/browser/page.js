import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { serve } from "../../browser/serve.js";
import { SELF_TEST_HASH } from "../support.js";
import { launch } from "./chromium.js";

const demo = execFileSync(process.env.SAMEBITS_DEMO, { encoding: "utf8" });
const [projection, convolution] = new Set(demo.match(/\b[0-9a-f]{16}\b/g));
const browser = launch();
after(browser.close);

async function readPage() {
  while (document.querySelector("[aria-busy=true]")) await new Promise((go) => setTimeout(go, 50));
  const fetched = performance.getEntriesByType("resource").map(({ name }) => name);
  return {
    isolated: crossOriginIsolated,
    status: document.querySelector("#status").textContent,
    rows: [...document.querySelectorAll("tbody tr")].map((row) =>
      [...row.cells].map((cell) => cell.textContent),
    ),
    computedOnMainThread: fetched.some((name) => name.endsWith(".wasm")),
  };
}

async function computeOnMainThread() {
  const { load } = await import("./samebits/index.js");
  const { WORKLOADS } = await import("./workloads.js");
  const sb = await load({ threads: 3 });
  const seen = [sb.threads, sb.selfTest(), sb.hash(WORKLOADS[0].prepare(sb)())];
  sb.dispose();
  return seen;
}

for (const isolated of [true, false]) {
  const name = isolated ? "isolated" : "plain";
  test(`the ${name} page shows the native hashes`, { timeout: 180_000 }, async (t) => {
    const server = await serve("node_modules/samebits", { isolated, port: 0 });
    t.after(() => server.close());
    const page = await browser.open(`http://127.0.0.1:${server.address().port}/`);
    const { rows, ...state } = await page.evaluate(readPage);
    writeFileSync(`../${name}.png`, await page.screenshot());

    const status = "The same bits as the native library.";
    assert.deepEqual(state, { isolated, status, computedOnMainThread: false });
    const runs = [
      ["wasm_relaxed", false],
      ...(isolated ? [["wasm_relaxed", true]] : []),
      ["wasm_simd128", isolated],
    ];
    assert.deepEqual(
      rows.map(([, isa, threads, speed, hash, native]) => [
        isa,
        threads > 1,
        speed > 0,
        hash,
        native,
      ]),
      runs.flatMap((run) => [projection, convolution].map((hash) => [...run, true, hash, hash])),
    );
    assert.deepEqual(await page.evaluate(computeOnMainThread), [
      isolated ? 3 : 1,
      SELF_TEST_HASH,
      projection,
    ]);
  });
}
