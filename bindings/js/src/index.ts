import { checkFlag } from "./checks.js";
import { type LoadOptions, openHeap } from "./load.js";
import { Samebits } from "./samebits.js";

export type { TypedData, TypedInput, TypedTensor } from "./apply.js";
export type { Dtype } from "./apply-options.js";
export type { AttentionOptions } from "./attention.js";
export { chainSteps, type Step } from "./chain.js";
export type { ConvOptions } from "./conv.js";
export type { ElementwiseOptions } from "./elementwise.js";
export type { EpilogueOptions } from "./epilogue.js";
export type { HalfTensor, HalfType } from "./halves.js";
export type { LoadOptions } from "./load.js";
export type { LinearOptions, MatmulOptions } from "./matmul.js";
export type { BatchNormOptions, NormOptions } from "./normalization.js";
export type { HostTensor, Input, Mask, Output, OutputOptions } from "./operand.js";
export type { BinaryOp, PoolingOp, RowwiseOp, UnaryOp } from "./operations.js";
export type { PackOptions } from "./pack.js";
export type { PoolingOptions } from "./pooling.js";
export { Tensor, Weights } from "./resident.js";
export type { Result, Samebits } from "./samebits.js";
export type { SampleOptions } from "./sampling.js";
export type { PerAxis } from "./windows.js";

export async function load(options: LoadOptions & { full?: boolean } = {}): Promise<Samebits> {
  return new Samebits(await openHeap(options, ["full"], checkFlag("full", options?.full) === 1));
}
