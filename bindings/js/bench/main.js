// `make bench-wasm`. A wrong result stops the run; a missed target does not.
import { readdirSync, readFileSync } from "node:fs";
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { gzipSync } from "node:zlib";
import { load } from "samebits";
import { load as loadSeparate } from "samebits-separate";
import { resident, WORKLOADS } from "../browser/workloads.js";
import { native, plainDot, samebits } from "./contenders.js";

const SHAPES = "63x1024x1024 63x2624x1024 63x1024x2624 183x1024x1024 1x1024x1024 63x256x1024";
const { values } = parseArgs({ options: { rounds: { type: "string", default: "7" } } });
if (!/^[1-9]\d*$/.test(values.rounds))
  throw new RangeError("--rounds takes a positive whole number");

const matmuls = SHAPES.split(" ").map((title) => {
  const [m, n, k] = title.split("x").map(Number);
  return {
    title,
    sizes: [m, n, k],
    flops: 2 * m * n * k,
    prepare: resident("linear", [m, k], [n, k]),
  };
});
const convolution = { ...WORKLOADS[1], title: "conv 64:64:56x56" };

const onInstances = {
  relaxed: samebits(await load({ threads: 1, isa: "wasm_relaxed" })),
  "2 threads": samebits(await load({ threads: 2, isa: "wasm_relaxed" })),
  exact: samebits(await load({ threads: 1, isa: "wasm_simd128" })),
  unfused: samebits(await loadSeparate({ threads: 1, isa: "wasm_simd128" })),
};
const everyone = { ...onInstances, "native AVX2": native, "plain dot": plainDot };

/** Median GFLOP/s by contender. They take turns, so that a noisy moment hits all alike. */
function race(problem, contenders) {
  const timers = Object.values(contenders).map((contender) => contender(problem));
  const round = () => timers.map((timer) => problem.flops / timer() / 1e9);
  round(); // in which the engine optimises
  const rounds = Array.from({ length: Number(values.rounds) }, round);
  const median = (i) => rounds.map((rates) => rates[i]).sort((a, b) => a - b)[rounds.length >> 1];
  return Object.fromEntries(Object.keys(contenders).map((name, i) => [name, median(i)]));
}

function printRow(title, cells) {
  console.log(`  ${title.padEnd(26)}${cells.map((cell) => cell.padStart(13)).join("")}`);
}

const verdicts = [];
function judge(title, figure, met) {
  verdicts.push(met);
  printRow(title, [figure, met ? "met" : "MISSED"]);
}

console.log(`Node ${process.version} on ${cpus()[0].model}; packed, resident operands\n`);
printRow("GFLOP/s", Object.keys(everyone));
const rates = new Map();
for (const problem of [...matmuls, convolution]) {
  const measured = race(problem, problem.sizes ? everyone : onInstances);
  rates.set(problem, measured);
  printRow(
    problem.title,
    Object.values(measured).map((rate) => rate.toFixed(1)),
  );
}

function judgeRatios(top, bottom, least) {
  console.log(`\n${top} / ${bottom}: at least ${least}`);
  for (const [{ title }, rate] of rates) {
    const ratio = rate[top] / rate[bottom];
    if (bottom in rate) judge(title, ratio.toFixed(3), ratio >= least);
  }
}

judgeRatios("relaxed", "native AVX2", 0.4);
judgeRatios("relaxed", "plain dot", 2);
judgeRatios("2 threads", "relaxed", 1.7);
judgeRatios("exact", "unfused", 0.125);

console.log(`\nrelaxed convolution / relaxed ${matmuls[0].title}: at least 0.85`);
const share = rates.get(convolution).relaxed / rates.get(matmuls[0]).relaxed;
judge(convolution.title, share.toFixed(3), share >= 0.85);

console.log("\nKiB gzipped: under 150");
const directory = new URL(".", import.meta.resolve("samebits"));
for (const name of readdirSync(directory).filter((file) => /(?<!full.*)\.wasm$/.test(file))) {
  const kib = gzipSync(readFileSync(new URL(name, directory))).length / 1024;
  judge(name, kib.toFixed(1), kib < 150);
}
console.log(`\n${verdicts.filter(Boolean).length} of ${verdicts.length} targets met`);
