import { type AttentionOptions, attention } from "./attention.js";
import { checkShape, countOf } from "./checks.js";
import { type ConvOptions, conv } from "./conv.js";
import { type ElementwiseOptions, elementwise } from "./elementwise.js";
import { type HalfTensor, type HalfType, narrow, widen } from "./halves.js";
import type { Heap } from "./heap.js";
import { type LinearOptions, linear, type MatmulOptions, matmul } from "./matmul.js";
import { type BatchNormOptions, batchNorm, type NormOptions, rowwise } from "./normalization.js";
import {
  describe,
  filledTensor,
  type HostTensor,
  type Input,
  type Output,
  stage,
} from "./operand.js";
import type { BinaryOp, PoolingOp, RowwiseOp, UnaryOp } from "./operations.js";
import { pack } from "./pack.js";
import { type PoolingOptions, pooling } from "./pooling.js";
import { Tensor, type Weights } from "./resident.js";
import { type SampleOptions, sample } from "./sampling.js";

/** `out` if it is given. Otherwise the result is resident if the first argument is. */
export type Result<X, O> = O extends Output ? O : X extends Tensor ? Tensor : HostTensor;

function hex(hash: bigint): string {
  return BigInt.asUintN(64, hash).toString(16).padStart(16, "0");
}

/** A linear memory, with the kernels and workers that use it. Every call is synchronous. */
export class Samebits {
  readonly #heap: Heap;
  /** The kernels in use, such as "wasm_relaxed" or "wasm_simd128". */
  readonly isa: string;
  /** The caller, and the workers that started. */
  readonly threads: number;
  /** Builds that report the same order give the same bits. */
  readonly order: string;
  readonly version: string;

  /** @internal */
  constructor(heap: Heap) {
    this.#heap = heap;
    this.isa = heap.text(heap.c.samebits_context_isa(heap.context));
    this.threads = heap.c.samebits_context_threads(heap.context);
    this.order = heap.text(heap.c.samebits_order());
    this.version = heap.text(heap.c.samebits_version());
  }

  #call<T>(operation: (heap: Heap) => unknown): T {
    return this.#heap.scope(() => operation(this.#heap)) as T;
  }

  /** A resident copy of `values`. */
  tensor(values: Input): Tensor;
  tensor(values: Input, misplacedShape?: unknown): Tensor {
    if (Array.isArray(misplacedShape)) {
      throw new TypeError("tensor() takes one argument; give a shape as tensor({ data, shape })");
    }
    const heap = this.#heap;
    const { shape, data, pointer = 0 } = describe(heap, "values", values);
    const count = countOf(shape);
    return filledTensor(heap, shape, (target) =>
      heap.floats(target, count).set(data ?? heap.floats(pointer, count)),
    );
  }

  zeros(shape: readonly number[]): Tensor {
    const tensor = Tensor.uninitialised(this.#heap, checkShape("the tensor", shape), "the tensor");
    tensor.view().fill(0);
    return tensor;
  }

  /** The values in 16 bits, rounded to nearest even. As weights, they act as widen()'s result. */
  narrow(values: Input, dtype: HalfType): HalfTensor {
    return this.#call((heap) => narrow(heap, values, dtype));
  }

  widen(values: HalfTensor): HostTensor {
    return this.#call((heap) => widen(heap, values));
  }

  /** A packed copy of w, for linear() if it is a matrix and otherwise for a convolution. */
  pack(w: Input | HalfTensor, options: { groups?: number } = {}): Weights {
    return this.#call((heap) => pack(heap, w, options));
  }

  /** x·wᵀ + bias, for x [..., k] and w [n, k]. */
  linear<X extends Input, O extends Output | undefined = undefined>(
    x: X,
    w: Input | HalfTensor | Weights,
    options: LinearOptions<O> = {},
  ): Result<X, O> {
    return this.#call((heap) => linear(heap, x, w, options));
  }

  /** a·b, for a [..., m, k] and b [..., k, n]. Up to four batch axes broadcast as in NumPy. */
  matmul<X extends Input, O extends Output | undefined = undefined>(
    a: X,
    b: Input | HalfTensor,
    options: MatmulOptions<O> = {},
  ): Result<X, O> {
    return this.#call((heap) => matmul(heap, a, b, options));
  }

  /** x is [batch, channels, width], and w is [filters, channels / groups, width]. */
  conv1d<X extends Input, O extends Output | undefined = undefined>(
    x: X,
    w: Input | Weights,
    options: ConvOptions<O> = {},
  ): Result<X, O> {
    return this.#call((heap) => conv(heap, 1, x, w, options));
  }

  /** As conv1d(), over height and width. */
  conv2d<X extends Input, O extends Output | undefined = undefined>(
    x: X,
    w: Input | Weights,
    options: ConvOptions<O> = {},
  ): Result<X, O> {
    return this.#call((heap) => conv(heap, 2, x, w, options));
  }

  /** As conv1d(), over depth, height and width. */
  conv3d<X extends Input, O extends Output | undefined = undefined>(
    x: X,
    w: Input | Weights,
    options: ConvOptions<O> = {},
  ): Result<X, O> {
    return this.#call((heap) => conv(heap, 3, x, w, options));
  }

  /** A function of each element of x, or of x and y. It can run in place. */
  elementwise<X extends Input, O extends Output | undefined = undefined>(
    op: UnaryOp | BinaryOp,
    x: X,
    options: ElementwiseOptions<O> = {},
  ): Result<X, O> {
    return this.#call((heap) => elementwise(heap, op, x, options));
  }

  /** Along the last axis, which a sum or a mean leaves as 1. The others can run in place. */
  rowwise<X extends Input, O extends Output | undefined = undefined>(
    op: RowwiseOp,
    x: X,
    options: NormOptions<O> = {},
  ): Result<X, O> {
    return this.#call((heap) => rowwise(heap, op, x, options));
  }

  /** For inference, on x [batch, channels, ...]. It can run in place. */
  batchNorm<X extends Input, O extends Output | undefined = undefined>(
    x: X,
    options: BatchNormOptions<O>,
  ): Result<X, O> {
    return this.#call((heap) => batchNorm(heap, x, options));
  }

  /** x is [batch, channels, ...], with one to three spatial axes. */
  pooling<X extends Input, O extends Output | undefined = undefined>(
    op: PoolingOp,
    x: X,
    options: PoolingOptions<O>,
  ): Result<X, O> {
    return this.#call((heap) => pooling(heap, op, x, options));
  }

  /** softmax(scale q·kᵀ + bias)·v, each [batch, heads, positions, size]. k and v may have fewer
   * heads than q. */
  attention<X extends Input, O extends Output | undefined = undefined>(
    q: X,
    k: Input,
    v: Input,
    options: AttentionOptions<O> = {},
  ): Result<X, O> {
    return this.#call((heap) => attention(heap, [q, k, v], options));
  }

  /** A token for each row of logits [..., tokens], by softmax(logits / temperature). A row that has
   * a NaN, or nothing above -Infinity, gives -1. */
  sample(logits: Input, options: SampleOptions): Int32Array {
    return this.#call((heap) => sample(heap, logits, options));
  }

  /** What samebits_hash() gives in C, as 16 hexadecimal digits. */
  hash(values: Input): string {
    return this.#call((heap) => {
      const operand = describe(heap, "values", values);
      return hex(BigInt(heap.c.samebits_hash(stage(heap, operand), countOf(operand.shape))));
    });
  }

  /** Checks every kernel form against the hashes pinned for the order, and returns their hash. */
  selfTest(): string {
    return this.#call((heap) => {
      const [low, high] = heap.receive(2, (hash) => heap.c.samebits_self_test(heap.context, hash));
      return hex((BigInt(high) << 32n) | BigInt(low));
    });
  }

  /** Ends the workers, and the use of the instance's tensors and weights. */
  dispose(): void {
    if (this.#heap.closed) return;
    this.#heap.c.sb_team_dismiss();
    this.#heap.close();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}
