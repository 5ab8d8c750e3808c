export type { ConvOptions, PerAxis } from "./conv.js";
export type { LoadOptions } from "./load.js";
export { load } from "./load.js";
export type { LinearOptions } from "./matmul.js";
export type { HostTensor, Input, Output, OutputOptions } from "./operand.js";
export { Tensor, Weights } from "./resident.js";
export type { Result, Samebits } from "./samebits.js";
