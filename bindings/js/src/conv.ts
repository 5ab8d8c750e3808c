import { checkFlag, checkOptions, checkSize } from "./checks.js";
import { describeEpilogue, EPILOGUE_OPTIONS } from "./epilogue.js";
import type { Fields, Heap } from "./heap.js";
import type { LinearOptions } from "./matmul.js";
import { BATCH_NORM_OPTIONS, type BatchNormOptions, describeBatchNorm } from "./normalization.js";
import { describe, describeOptional, describeWeights, type Output } from "./operand.js";
import { Weights } from "./resident.js";
import { expectRank, expectShape, show } from "./shapes.js";
import { produce, stage, stageWeights } from "./staging.js";
import type { PerAxis, WindowOptions } from "./windows.js";
import { channelsFirst, inLayout, layouts, perAxis, steps, WINDOW_OPTIONS } from "./windows.js";

export interface ConvOptions<O extends Output | undefined = Output>
  extends LinearOptions<O>,
    WindowOptions {
  /** Default: 1, or what w was packed with. */
  groups?: number;
  /** w is then [channels, filters / groups, ...], and padding crops. Default: as w was packed. */
  transposed?: boolean;
  /** Lengthens the end of a transposed convolution's result. Default: 0. */
  outputPadding?: PerAxis;
  /** Applied before the residual, with the bits of batchNorm(). */
  batchNorm?: Omit<BatchNormOptions, "out"> | null;
}

const CONV_OPTIONS = ["groups", "transposed", "outputPadding", "batchNorm"];

function describeNorm(heap: Heap, options: ConvOptions["batchNorm"]): (channels: number) => Fields {
  if (options === undefined || options === null) return () => ({});
  checkOptions(options, BATCH_NORM_OPTIONS);
  const stageNorm = describeBatchNorm(heap, options);
  return (channels) =>
    Object.fromEntries(
      Object.entries(stageNorm(channels)).map(([name, value]) => [`norm_${name}`, value]),
    );
}

export function conv(
  heap: Heap,
  rank: number,
  input: unknown,
  weights: unknown,
  options: ConvOptions<Output | undefined>,
): Output {
  checkOptions(options, ["bias", ...WINDOW_OPTIONS, ...CONV_OPTIONS, ...EPILOGUE_OPTIONS]);
  const x = describe(heap, "x", input);
  const w = describeWeights(heap, weights);
  const bias = describeOptional(heap, "bias", options.bias);
  const stageNorm = describeNorm(heap, options.batchNorm);
  const stageEpilogue = describeEpilogue(heap, options);
  const out = describeOptional(heap, "out", options.out);
  for (const { name, shape } of [x, w]) expectRank(name, shape, rank + 2, rank + 2);
  const packed = weights instanceof Weights ? weights : undefined;
  const groups = checkSize("groups", options.groups ?? packed?.groups ?? 1, 1);
  const transposed = checkFlag("transposed", options.transposed ?? packed?.transposed);
  const layout = layouts(options);
  const [batch, in_channels, ...size] = channelsFirst(x.shape, layout.x_layout);
  const [rows, columns, ...kernel] = w.shape;
  const [channels, filters] = transposed ? [rows, columns * groups] : [columns * groups, rows];
  if (channels !== in_channels) {
    const taken = `w of shape ${show(w.shape)} in ${groups} group(s) takes ${channels}`;
    throw new RangeError(`x has ${in_channels} channels, but ${taken}`);
  }
  const out_channels = checkSize("the number of output channels", filters);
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
    ...layout,
    transposed,
    output_padding: perAxis("outputPadding", options.outputPadding ?? 0, rank, 0),
  };
  const output = heap.receive(rank, (pointer) =>
    heap.c.samebits_conv_output_shape(heap.struct("conv_desc", geometry), pointer),
  );
  const shape = inLayout([batch, out_channels, ...output], layout.out_layout);
  return produce(heap, x, out, shape, (pointer) => {
    const data = { x: stage(heap, x), ...stageWeights(heap, w), bias: stage(heap, bias) };
    const epilogue = { ...stageNorm(out_channels), ...stageEpilogue(shape) };
    return heap.run("conv", { ...geometry, ...epilogue, ...data, out: pointer });
  });
}
