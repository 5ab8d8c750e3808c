import { type LoadOptions, openHeap } from "./load.js";
import { Samebits } from "./samebits.js";

export type { AttentionOptions } from "./attention.js";
export type { ConvOptions } from "./conv.js";
export type { ElementwiseOptions } from "./elementwise.js";
export type { EpilogueOptions } from "./epilogue.js";
export type { HalfTensor, HalfType } from "./halves.js";
export type { LoadOptions } from "./load.js";
export type { LinearOptions, MatmulOptions } from "./matmul.js";
export type { BatchNormOptions, NormOptions } from "./normalization.js";
export type { HostTensor, Input, Mask, Output, OutputOptions } from "./operand.js";
export type { BinaryOp, PoolingOp, RowwiseOp, UnaryOp } from "./operations.js";
export type { PoolingOptions } from "./pooling.js";
export { Tensor, Weights } from "./resident.js";
export type { Result, Samebits } from "./samebits.js";
export type { SampleOptions } from "./sampling.js";
export type { PerAxis } from "./windows.js";

function locate(relaxed: boolean, shared: boolean): URL {
  if (relaxed) {
    return shared
      ? new URL("./wasm_relaxed_shared.wasm", import.meta.url)
      : new URL("./wasm_relaxed.wasm", import.meta.url);
  }
  return shared
    ? new URL("./wasm_simd128_shared.wasm", import.meta.url)
    : new URL("./wasm_simd128.wasm", import.meta.url);
}

export async function load(options: LoadOptions = {}): Promise<Samebits> {
  return new Samebits(await openHeap(options, [], locate));
}
