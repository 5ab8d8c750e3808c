// Drawing a token from each row of logits.

import {
  checkInteger,
  checkOptions,
  checkSize,
  floatBits,
  type Integer,
  typeName,
} from "./checks.js";
import { FLOAT32 } from "./halves.js";
import type { Fields, Heap } from "./heap.js";
import { describe } from "./operand.js";
import { countOf, expectRank } from "./shapes.js";
import { stage } from "./staging.js";

export interface SampleOptions {
  /** 0 takes the largest logit, and needs no seeds or steps. */
  temperature: number;
  /** One for each row. Give each sequence its own. */
  seeds?: ArrayLike<Integer>;
  /** One for each row, or one number for all. Advance a sequence's for each token. */
  steps?: ArrayLike<Integer> | Integer;
  /** Keeps so many of the largest logits. The default, 0, keeps all. */
  topK?: number;
  /** Then keeps the fewest that have this share of their probability. The default is 1. */
  topP?: number;
}

const INT64 = 3;

function checkPerRow(name: string, values: unknown, rows: number): BigInt64Array {
  if (!typeName(values).endsWith("Array")) {
    throw new TypeError(`${name} must be an array of integers, not ${typeName(values)}`);
  }
  const list = Array.from(values as ArrayLike<unknown>, (value) => checkInteger(name, value));
  if (list.length !== rows) {
    throw new RangeError(`${name} has ${list.length} values, but logits has ${rows} rows`);
  }
  return BigInt64Array.from(list);
}

function vector(heap: Heap, data: number, rows: number): number {
  return heap.struct("tensor", { data, dtype: INT64, rank: 1, shape: [rows], strides: [1] });
}

export function sample(heap: Heap, input: unknown, options: SampleOptions): Int32Array {
  checkOptions(options, ["temperature", "seeds", "steps", "topK", "topP"]);
  const logits = describe(heap, "logits", input);
  expectRank("logits", logits.shape, 1, Infinity);
  const rows = checkSize("the number of rows in logits", countOf(logits.shape.slice(0, -1)));
  const columns = logits.shape[logits.shape.length - 1];
  const fields: Fields = {
    size: heap.constant("sample_desc"),
    temperature: floatBits("temperature", options.temperature),
    top_k: checkSize("topK", options.topK ?? 0),
    top_p: floatBits("topP", options.topP ?? 1),
  };
  if (options.temperature !== 0) {
    const shared = typeof options.steps === "number" || typeof options.steps === "bigint";
    const seeds = checkPerRow("seeds", options.seeds, rows);
    const steps = checkPerRow(
      "steps",
      shared ? Array(rows).fill(options.steps) : options.steps,
      rows,
    );
    for (const [name, { buffer }] of Object.entries({ seeds, steps })) {
      fields[name] = vector(heap, heap.temporaryBytes(new Uint8Array(buffer), name), rows);
    }
  }
  const layout = { dtype: FLOAT32, rank: 2, shape: [rows, columns], strides: [columns, 1] };
  fields.logits = heap.struct("tensor", { data: stage(heap, logits), ...layout });
  const words = heap.receive(2 * rows, (out) =>
    heap.run("sample", { ...fields, out: vector(heap, out, rows) }),
  );
  return Int32Array.from({ length: rows }, (_, row) => words[2 * row]);
}
