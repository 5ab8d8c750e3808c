import { checkFlag, checkOptions, checkSize } from "./checks.js";
import { describeEpilogue, EPILOGUE_OPTIONS, type EpilogueOptions } from "./epilogue.js";
import { describeIfHalves, stageHalves } from "./halves.js";
import type { Heap } from "./heap.js";
import type { Input, Operand, Output } from "./operand.js";
import { describe, describeOptional, describeWeights } from "./operand.js";
import { countOf, expectRank, expectShape, type Shape, show, widened } from "./shapes.js";
import { produce, stage, stageWeights } from "./staging.js";

const W_KN = 1;
const MAX_BATCH_RANK = 4;
const MATMUL_OPTIONS = [...EPILOGUE_OPTIONS, "zeroExtended"];

export interface MatmulOptions<O extends Output | undefined = Output> extends EpilogueOptions<O> {
  /** Sums with no tail, so that zeros before or after a row's terms change nothing. */
  zeroExtended?: boolean;
}

export interface LinearOptions<O extends Output | undefined = Output> extends MatmulOptions<O> {
  /** One value for each row of w. */
  bias?: Input | null;
}

function mismatch(x: Operand, w: Operand, what: string): RangeError {
  const shapes = `${x.name} has shape ${show(x.shape)} and ${w.name} has shape ${show(w.shape)}`;
  return new RangeError(`${shapes}: ${what} differ`);
}

export function linear(
  heap: Heap,
  input: unknown,
  weights: unknown,
  options: LinearOptions<Output | undefined>,
): Output {
  checkOptions(options, ["bias", ...MATMUL_OPTIONS]);
  const zero_extended = checkFlag("zeroExtended", options.zeroExtended);
  const x = describe(heap, "x", input);
  const halves = describeIfHalves(heap, "w", weights);
  const w = halves ?? describeWeights(heap, weights);
  const bias = describeOptional(heap, "bias", options.bias);
  const stageEpilogue = describeEpilogue(heap, options);
  const out = describeOptional(heap, "out", options.out);
  expectRank("x", x.shape, 1, Infinity);
  expectRank("w", w.shape, 2, 2);
  const [n, k] = w.shape;
  if (x.shape.at(-1) !== k) throw mismatch(x, w, "their last axes");
  if (bias) expectShape("bias", bias.shape, [n]);
  const rows = x.shape.slice(0, -1);
  const m = checkSize("the number of rows in x", countOf(rows));
  return produce(heap, x, out, [...rows, n], (pointer) =>
    heap.run("matmul", {
      ...stageEpilogue([...rows, n]),
      m,
      n,
      k,
      x: stage(heap, x),
      ...(halves ? stageHalves(heap, halves) : stageWeights(heap, w)),
      zero_extended,
      bias: stage(heap, bias),
      out: pointer,
    }),
  );
}

/** The axes before the last two, with ones in front to make `rank` of them. */
function batchAxes(shape: Shape, rank: number): Shape {
  return widened(shape.slice(0, -2), rank);
}

export function matmul(
  heap: Heap,
  left: unknown,
  right: unknown,
  options: MatmulOptions<Output | undefined>,
): Output {
  checkOptions(options, MATMUL_OPTIONS);
  const zero_extended = checkFlag("zeroExtended", options.zeroExtended);
  const a = describe(heap, "a", left);
  const halves = describeIfHalves(heap, "b", right);
  const b = halves ?? describe(heap, "b", right);
  const stageEpilogue = describeEpilogue(heap, options);
  const out = describeOptional(heap, "out", options.out);
  for (const { name, shape } of [a, b]) expectRank(name, shape, 2, MAX_BATCH_RANK + 2);
  const [m, k] = a.shape.slice(-2);
  const [inner, n] = b.shape.slice(-2);
  if (inner !== k) throw mismatch(a, b, "the columns of a and the rows of b");

  const batch_rank = Math.max(a.shape.length, b.shape.length) - 2;
  const x_batch = batchAxes(a.shape, batch_rank);
  const w_batch = batchAxes(b.shape, batch_rank);
  const batch = x_batch.map((size, axis) => (size === 1 ? w_batch[axis] : size));
  if (w_batch.some((size, axis) => size !== 1 && size !== batch[axis])) {
    throw mismatch(a, b, "their batch axes");
  }
  const sizes = { m, n, k, w_layout: W_KN, batch_rank, x_batch, w_batch };
  return produce(heap, a, out, [...batch, m, n], (pointer) =>
    heap.run("matmul", {
      ...sizes,
      ...stageEpilogue([...batch, m, n]),
      x: stage(heap, a),
      ...(halves ? stageHalves(heap, halves) : stageWeights(heap, b)),
      zero_extended,
      out: pointer,
    }),
  );
}
