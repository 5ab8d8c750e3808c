// A contender takes a problem and returns a function that times one round: the best of its calls.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { random } from "../browser/workloads.js";

const ROUND_SECONDS = 0.05;

function bestSeconds(call) {
  let best = Infinity;
  for (const end = performance.now() + ROUND_SECONDS * 1e3; performance.now() < end; ) {
    const start = performance.now();
    call();
    best = Math.min(best, performance.now() - start);
  }
  return best / 1e3;
}

const hashes = new Map();

/** Also stops the run if two instances of one order disagree. */
export function samebits(sb) {
  return (problem) => {
    const compute = problem.prepare(sb);
    const [key, hash] = [`${problem.title} in ${sb.order}`, sb.hash(compute())];
    if ((hashes.get(key) ?? hash) !== hash) throw new Error(`${key}: the bits differ on ${sb.isa}`);
    hashes.set(key, hash);
    return () => bestSeconds(compute);
  };
}

export function native({ sizes }) {
  const program = join(import.meta.dirname, "native");
  return () => Number(execFileSync(program, [...sizes, ROUND_SECONDS], { encoding: "utf8" }));
}

const plainModule = new WebAssembly.Module(
  readFileSync(join(import.meta.dirname, "plain_dot.wasm")),
);

export function plainDot({ sizes: [m, n, k] }) {
  const c = new WebAssembly.Instance(plainModule).exports;
  c._initialize();
  const pointers = [m * k, n * k, m * n].map((count, seed) => {
    const pointer = c.aligned_alloc(64, count * 4);
    new Float32Array(c.memory.buffer, pointer).set(random([count], seed).data);
    return pointer;
  });
  return () => bestSeconds(() => c.plain_dot(m, n, k, ...pointers));
}
