import { checkOptions, checkSize } from "./checks.js";
import { describeEpilogue, EPILOGUE_OPTIONS } from "./epilogue.js";
import type { Heap } from "./heap.js";
import type { LinearOptions } from "./matmul.js";
import { describe, describeOptional, describeWeights, type Output } from "./operand.js";
import { Weights } from "./resident.js";
import { expectRank, expectShape, show } from "./shapes.js";
import { produce, stage, stageWeights } from "./staging.js";
import { steps, WINDOW_OPTIONS, type WindowOptions } from "./windows.js";

export interface ConvOptions<O extends Output | undefined = Output>
  extends LinearOptions<O>,
    WindowOptions {
  /** Default: 1, or what w was packed with. */
  groups?: number;
}

export function conv(
  heap: Heap,
  rank: number,
  input: unknown,
  weights: unknown,
  options: ConvOptions<Output | undefined>,
): Output {
  checkOptions(options, ["bias", ...WINDOW_OPTIONS, "groups", ...EPILOGUE_OPTIONS]);
  const x = describe(heap, "x", input);
  const w = describeWeights(heap, weights);
  const bias = describeOptional(heap, "bias", options.bias);
  const stageEpilogue = describeEpilogue(heap, options);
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
    ...steps(options, rank, 1),
  };
  const output = heap.receive(rank, (pointer) =>
    heap.c.samebits_conv_output_shape(heap.struct("conv_desc", geometry), pointer),
  );
  const shape = [batch, out_channels, ...output];
  return produce(heap, x, out, shape, (pointer) => {
    const data = { x: stage(heap, x), ...stageWeights(heap, w), bias: stage(heap, bias) };
    return heap.run("conv", { ...geometry, ...stageEpilogue(shape), ...data, out: pointer });
  });
}
