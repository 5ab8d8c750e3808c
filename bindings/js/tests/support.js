import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

export const ROOT = process.env.SAMEBITS_ROOT;
export const SELF_TEST_HASH = readFileSync(join(ROOT, "tests/self_test/pins.c"), "utf8").match(
  /0x([0-9a-f]{16})u, "the self-test"/,
)[1];

const bitsOf = (values) => new Uint32Array(values.slice().buffer);
const floatsOf = (text) =>
  new Float32Array(Uint32Array.from(text.split(" "), (word) => Number.parseInt(word, 16)).buffer);

export function assertSameBits(actual, expected, message) {
  assert.deepEqual(bitsOf(actual), bitsOf(Float32Array.from(expected)), message);
}

/** Each line's name, and then its lists of floats. */
export function answersIn(path) {
  const lines = readFileSync(join(ROOT, path), "utf8").trim().split("\n");
  return lines
    .filter((line) => !line.startsWith("#"))
    .map((line) => line.split(" | ").map((field, i) => (i ? floatsOf(field) : field)));
}

export function knownAnswers() {
  return answersIn("tests/known-answers.txt").map(([name, result, bias, x, w]) => {
    return { name, result, bias, x, w: { data: w, shape: [1, w.length] } };
  });
}

/** The bodies of the fenced blocks in one language in docs/javascript.md. */
export function documented(language) {
  const page = readFileSync(join(ROOT, "docs/javascript.md"), "utf8");
  const blocks = [...page.matchAll(/^```(\w+)\n(.*?)^```/gms)].filter(
    ([, tag]) => tag === language,
  );
  assert.ok(blocks.length > 0, `no ${language} blocks`);
  return blocks.map(([, , body]) => body);
}

/** What a script prints in a Node like this one. A script that hangs fails. */
export function runScript(source, ...flags) {
  const engineFlags = process.execArgv.filter((flag) => flag.includes("fma3"));
  const all = [...engineFlags, ...flags, "--input-type=module", "--eval", source];
  return execFileSync(process.execPath, all, { encoding: "utf8", timeout: 120_000 });
}

export function assertRefused(name, cases) {
  for (const [call, message] of cases) assert.throws(call, { name, message }, String(call));
}

/** The names of the ops in samebits.h. */
export function headerOps() {
  const [list] = readFileSync(join(ROOT, "include/samebits.h"), "utf8").match(
    /enum samebits_op \{[^}]*/,
  );
  return [...list.matchAll(/SAMEBITS_(\w+)/g)].map(([, name]) => name.toLowerCase());
}
