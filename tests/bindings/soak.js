// Node's driver of test_soak.py.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { load } from "samebits";
import { InferenceSession } from "samebits/onnx";

const MIB = 2 ** 20;
const [model, rounds] = process.argv.slice(2);
const ones = (rows) => ({ data: new Float32Array(rows * 256).fill(1), shape: [rows, 256] });
const [x, w] = [ones(64), ones(256)];
const check = (sums) => assert.ok(sums.every((sum) => sum === 256));

const memories = [];
WebAssembly.Memory = class extends WebAssembly.Memory {
  constructor(limits) {
    super(limits);
    memories.push(new WeakRef(this));
  }
};
const living = () => memories.flatMap((memory) => memory.deref() ?? []);

function serve(sb, session, request) {
  using packed = sb.pack(w);
  using resident = sb.tensor(x);
  using out = sb.zeros(x.shape);
  using ballast = sb.zeros([((request % 8) * MIB) / 4]); // grows the memory between the calls
  check(sb.linear(resident, packed, { out: { data: out.view(), shape: out.shape } }).data);
  check(sb.linear(x, w).data);
  using sums = sb.apply("sum", [resident]);
  check(sums.toArray());
  check(session.run({ x: { data: x.data, dims: x.shape } }).y.data);
  assert.throws(() => sb.linear(resident, w, { residual: ballast }), RangeError);
  assert.throws(() => sb.apply("top_k", [resident], { k: 257 }), RangeError);
  assert.throws(() => session.run({ x: { data: x.data, dims: [256, 64] } }), RangeError);
}

const open = (threads) =>
  Promise.all([load({ threads, full: true }), InferenceSession.create(model, { threads })]);

/** One instance and session in two are left to the collector. */
async function serveOnce(request) {
  const [sb, session] = await open(request % 3 ? 2 : 1);
  serve(sb, session, request);
  if (request % 2) return;
  sb.dispose();
  session.dispose();
}

const threads = () => readdirSync("/proc/self/task").length;
let threadsBefore = Infinity;

async function report() {
  // Workers end in their own time, so go on until nothing more does. Be patient while any is over.
  for (let quiet = 0, last = Infinity; quiet < (threads() > threadsBefore ? 100 : 5); quiet++) {
    await sleep(50);
    gc();
    const now = threads() + living().length;
    if (now < last) [quiet, last] = [0, now];
  }
  const counts = {
    wasm_bytes: living().reduce((bytes, { buffer }) => bytes + buffer.byteLength, 0),
    heap_bytes: process.memoryUsage().heapUsed,
    memories: living().length,
    threads: threads(),
  };
  threadsBefore = counts.threads;
  console.log(JSON.stringify(counts));
}

const lasting = await open(2);
for (const count of [40, Number(rounds)]) {
  for (let request = 0; request < count; request++) {
    serve(...lasting, request);
    if (request % 20 === 0) await serveOnce(request / 20);
  }
  await report();
}
for (const each of lasting) each.dispose();
