import { checkOptions, checkSize, expectRank, expectShape, show } from "./checks.js";
import type { Fields, Heap } from "./heap.js";
import type { LinearOptions } from "./matmul.js";
import {
  describe,
  describeOptional,
  describeWeights,
  type Output,
  produce,
  stage,
  stageWeights,
} from "./operand.js";
import { Weights } from "./resident.js";

/** One value for all spatial axes, or one for each. */
export type PerAxis<T = number> = number | readonly T[];

export interface ConvOptions<O extends Output | undefined = Output> extends LinearOptions<O> {
  /** Default: 1. */
  stride?: PerAxis;
  /** Zeros on both sides of an axis, or [before, after]. Default: 0. */
  padding?: PerAxis<number | readonly [number, number]>;
  /** Default: 1. */
  dilation?: PerAxis;
  /** Default: 1, or what w was packed with. */
  groups?: number;
}

function spread(name: string, value: unknown, count: number): unknown[] {
  if (!Array.isArray(value)) return Array(count).fill(value);
  if (value.length !== count) {
    throw new RangeError(`${name} has ${value.length} values, but the call needs ${count}`);
  }
  return Array.from(value);
}

function steps(options: ConvOptions<Output | undefined>, rank: number): Fields {
  const positive = (name: "stride" | "dilation"): number[] =>
    spread(name, options[name] ?? 1, rank).map((step) => checkSize(name, step, 1));
  const pads = spread("padding", options.padding ?? 0, rank).map((sides) =>
    spread("an axis of padding", sides, 2).map((pad) => checkSize("padding", pad)),
  );
  return {
    stride: positive("stride"),
    dilation: positive("dilation"),
    pad_before: pads.map(([before]) => before),
    pad_after: pads.map(([, after]) => after),
  };
}

export function conv(
  heap: Heap,
  rank: number,
  input: unknown,
  weights: unknown,
  options: ConvOptions<Output | undefined>,
): Output {
  checkOptions(options, ["bias", "stride", "padding", "dilation", "groups", "out"]);
  const x = describe(heap, "x", input);
  const w = describeWeights(heap, weights);
  const bias = describeOptional(heap, "bias", options.bias);
  const out = describeOptional(heap, "out", options.out);
  for (const { name, shape } of [x, w]) expectRank(name, shape, rank + 2, rank + 2);
  const usualGroups = weights instanceof Weights ? weights.groups : 1;
  const groups = checkSize("groups", options.groups ?? usualGroups, 1);
  const [batch, in_channels, ...size] = x.shape;
  const [out_channels, groupChannels, ...kernel] = w.shape;
  if (groupChannels * groups !== in_channels) {
    const taken = `w of shape ${show(w.shape)} in ${groups} group(s) takes ${groupChannels * groups}`;
    throw new RangeError(`x has ${in_channels} channels, but ${taken}`);
  }
  if (bias) expectShape("bias", bias.shape, [out_channels]);

  const geometry = {
    rank,
    batch,
    in_channels,
    out_channels,
    input: size,
    kernel,
    groups,
    ...steps(options, rank),
  };
  const output = heap.receive(rank, (pointer) =>
    heap.c.samebits_conv_output_shape(heap.struct("conv_desc", geometry), pointer),
  );
  return produce(heap, x, out, [batch, out_channels, ...output], (pointer) => {
    const data = { x: stage(heap, x), ...stageWeights(heap, w), bias: stage(heap, bias) };
    return heap.c.samebits_conv(
      heap.context,
      heap.struct("conv_desc", { ...geometry, ...data, out: pointer }),
    );
  });
}
