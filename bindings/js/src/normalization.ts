// Operations along rows, and batch normalisation.

import { checkOp, checkOptions, checkSize, floatBits } from "./checks.js";
import type { Fields, Heap } from "./heap.js";
import type { Input, Operand, Output, OutputOptions } from "./operand.js";
import { describe, describeOptional } from "./operand.js";
import { ROWWISE } from "./operations.js";
import { countOf, expectRank, expectShape } from "./shapes.js";
import { produce, stage } from "./staging.js";

export interface NormOptions<O extends Output | undefined = Output> extends OutputOptions<O> {
  /** One factor for each column or channel. */
  weight?: Input | null;
  /** One value for each column or channel, added last. */
  bias?: Input | null;
  /** The model's own. Every norm needs it. */
  epsilon?: number;
}

export interface BatchNormOptions<O extends Output | undefined = Output> extends NormOptions<O> {
  mean: Input;
  variance: Input;
  epsilon: number;
}

type Options = NormOptions<Output | undefined>;

const NORM_OPTIONS = ["weight", "bias", "epsilon", "out"];
export const BATCH_NORM_OPTIONS = ["mean", "variance", "weight", "bias", "epsilon"];

function describeScaling(heap: Heap, options: Options): Operand[] {
  return (["weight", "bias"] as const).flatMap(
    (name) => describeOptional(heap, name, options[name]) ?? [],
  );
}

function stageVectors(heap: Heap, vectors: Operand[], length: number): Fields {
  for (const { name, shape } of vectors) expectShape(name, shape, [length]);
  return Object.fromEntries(vectors.map((vector) => [vector.name, stage(heap, vector)]));
}

export function rowwise(heap: Heap, name: string, input: unknown, options: Options): Output {
  const { number: op, reduces, takesEpsilon } = checkOp("op", name, ROWWISE);
  checkOptions(options, NORM_OPTIONS);
  const x = describe(heap, "x", input);
  const vectors = describeScaling(heap, options);
  const out = describeOptional(heap, "out", options.out);
  const epsilon = floatBits("epsilon", options.epsilon ?? (takesEpsilon ? undefined : 0));
  expectRank("x", x.shape, 1, Infinity);
  const outer = x.shape.slice(0, -1);
  const rows = checkSize("the number of rows in x", countOf(outer));
  const columns = x.shape[outer.length];
  const shape = reduces ? [...outer, 1] : x.shape;
  return produce(heap, x, out, shape, (pointer) => {
    const data = { ...stageVectors(heap, vectors, columns), x: stage(heap, x), out: pointer };
    return heap.run("rowwise", { op, rows, columns, epsilon, ...data });
  });
}

/** Describes a batch normalisation now, and returns what stages it for so many channels. */
export function describeBatchNorm(
  heap: Heap,
  options: Omit<BatchNormOptions, "out">,
): (channels: number) => Fields {
  const vectors = [
    describe(heap, "mean", options.mean),
    describe(heap, "variance", options.variance),
    ...describeScaling(heap, options),
  ];
  const epsilon = floatBits("epsilon", options.epsilon);
  return (channels) => ({ ...stageVectors(heap, vectors, channels), epsilon });
}

export function batchNorm(
  heap: Heap,
  input: unknown,
  options: BatchNormOptions<Output | undefined>,
): Output {
  checkOptions(options, [...BATCH_NORM_OPTIONS, "out"]);
  const x = describe(heap, "x", input);
  const stageNorm = describeBatchNorm(heap, options);
  const out = describeOptional(heap, "out", options.out);
  expectRank("x", x.shape, 2, Infinity);
  const [batch, channels, ...size] = x.shape;
  return produce(heap, x, out, x.shape, (pointer) => {
    const data = { ...stageNorm(channels), x: stage(heap, x), out: pointer };
    return heap.run("batch_norm", { batch, channels, pixels: countOf(size), ...data });
  });
}
