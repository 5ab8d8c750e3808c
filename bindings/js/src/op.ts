// The operations that calls take as an argument. docs/operations.md gives each recipe.

import { typeName } from "./checks.js";
import type { Heap } from "./heap.js";

export const UNARY = [
  "identity",
  "relu",
  "relu6",
  "sqrt",
  "exp",
  "log",
  "tanh",
  "erf",
  "sigmoid",
  "silu",
  "gelu",
  "gelu_tanh",
  "sin",
  "cos",
] as const;
export const BINARY = ["add", "subtract", "multiply", "divide"] as const;
export const ROWWISE = [
  "sum",
  "mean",
  "softmax",
  "log_softmax",
  "layer_norm",
  "rms_norm",
  "l2_normalize",
] as const;
export const POOLING = ["max_pool", "average_pool", "average_pool_inside"] as const;

export type UnaryOp = (typeof UNARY)[number];
export type BinaryOp = (typeof BINARY)[number];
export type RowwiseOp = (typeof ROWWISE)[number];
export type PoolingOp = (typeof POOLING)[number];

export function opNumber(heap: Heap, name: string, op: unknown, known: readonly string[]): number {
  if (typeof op !== "string" || !known.includes(op)) {
    const given = typeof op === "string" ? `"${op}"` : typeName(op);
    throw new TypeError(`${name} must be one of ${known.join(", ")}; not ${given}`);
  }
  return heap.constant(op.toUpperCase());
}
