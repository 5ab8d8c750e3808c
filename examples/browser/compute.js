// Runs in a worker, so that the page stays responsive. Posts a row for each run, then null.
import { load } from "./samebits/index.js";
import { WORKLOADS } from "./workloads.js";

const MILLISECONDS_PER_ROW = 400;

function measure(sb, { title, flops, prepare, nativeHash }) {
  const compute = prepare(sb);
  let best = Infinity;
  for (const end = performance.now() + MILLISECONDS_PER_ROW; performance.now() < end; ) {
    const start = performance.now();
    compute();
    best = Math.min(best, performance.now() - start);
  }
  const speed = (flops / best / 1e6).toFixed(1);
  return { title, isa: sb.isa, threads: sb.threads, speed, hash: sb.hash(compute()), nativeHash };
}

async function run() {
  const threads = Math.max(2, Math.min(navigator.hardwareConcurrency, 8));
  const seen = new Set();
  for (const options of [{ threads: 1 }, { threads }, { threads, isa: "wasm_simd128" }]) {
    const sb = await load(options);
    const way = `${sb.isa} ${sb.threads}`;
    if (!seen.has(way)) for (const workload of WORKLOADS) postMessage(measure(sb, workload));
    seen.add(way);
    sb.dispose();
  }
  postMessage(null);
}

run().catch(reportError);
