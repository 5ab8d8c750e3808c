import { checkOp } from "./checks.js";
import type { Fields, Heap } from "./heap.js";
import { describeOptional, type Input, type Output, type OutputOptions } from "./operand.js";
import { UNARY, type UnaryOp } from "./operations.js";
import { expectShape, type Shape } from "./shapes.js";
import { stage } from "./staging.js";

/** activation(result + residual), with the bits of those separate calls. */
export interface EpilogueOptions<O extends Output | undefined = Output> extends OutputOptions<O> {
  /** Has the result's shape. */
  residual?: Input | null;
  activation?: UnaryOp;
}

export const EPILOGUE_OPTIONS = ["residual", "activation", "out"];

/** Describes the epilogue now, and returns what stages it once the result's shape is known. */
export function describeEpilogue(
  heap: Heap,
  options: EpilogueOptions<Output | undefined>,
): (result: Shape) => Fields {
  const activation = checkOp("activation", options.activation ?? "identity", UNARY).number;
  const residual = describeOptional(heap, "residual", options.residual);
  return (result) => {
    if (residual) expectShape("residual", residual.shape, result);
    return { activation, residual: stage(heap, residual) };
  };
}
