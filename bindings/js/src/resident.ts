/// <reference lib="esnext.disposable" preserve="true" />
// What stays in linear memory between calls.

import { Heap } from "./heap.js";
import { countOf, type Shape } from "./shapes.js";
import type { Block } from "./views.js";

abstract class Resident {
  #pointer: number;
  /** @internal */
  protected readonly heap: Heap;
  readonly shape: Shape;

  /** @internal */
  constructor(heap: Heap, pointer: number, shape: Shape) {
    if (!(heap instanceof Heap)) {
      throw new TypeError(
        "this constructor is private; call the instance's tensor(), zeros() or pack()",
      );
    }
    this.heap = heap;
    this.#pointer = pointer;
    this.shape = shape;
    // It bounds what calls read and write, and `readonly` does not bind plain JavaScript.
    Object.defineProperty(this, "shape", { writable: false, configurable: false });
  }

  /** @internal */
  protected abstract release(pointer: number): void;

  /** @internal */
  pointerIn(heap: Heap, name: string): number {
    if (heap !== this.heap) throw new TypeError(`${name} belongs to another samebits instance`);
    if (!this.#pointer || heap.closed) throw new TypeError(`${name} has been disposed`);
    return this.#pointer;
  }

  /** Frees the memory, which garbage collection does not. A second call does nothing. */
  dispose(): void {
    if (this.#pointer && !this.heap.closed) this.release(this.#pointer);
    this.#pointer = 0;
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

/** Dense, row-major floats in linear memory. */
export class Tensor extends Resident {
  #viewed: Block | undefined;

  /** @internal */
  static uninitialised(heap: Heap, shape: Shape, name: string): Tensor {
    const bytes = countOf(shape) * Float32Array.BYTES_PER_ELEMENT;
    return new Tensor(heap, heap.allocate(bytes, name), shape);
  }

  /** @internal */
  get [Symbol.toStringTag](): string {
    return "Tensor";
  }

  /** @internal */
  protected release(pointer: number): void {
    if (this.#viewed) this.heap.views.close(this.#viewed);
    this.heap.c.free(pointer);
  }

  #floats(): Float32Array {
    return this.heap.floats(this.pointerIn(this.heap, "the tensor"), countOf(this.shape));
  }

  /** The values in place, to read or write. The next call on the instance may end the view, and
   * dispose() does. */
  view(): Float32Array {
    const floats = this.#floats();
    this.#viewed ??= { start: floats.byteOffset, end: floats.byteOffset + floats.byteLength };
    return this.heap.views.open(this.#viewed, floats);
  }

  /** A copy of the values. */
  toArray(): Float32Array {
    return this.#floats().slice();
  }
}

/** Immutable weights, packed in the layout that the kernels read fastest. */
export class Weights extends Resident {
  readonly groups: number;
  readonly transposed: boolean;

  /** @internal */
  constructor(heap: Heap, pointer: number, shape: Shape, groups: number, transposed: boolean) {
    super(heap, pointer, shape);
    this.groups = groups;
    this.transposed = transposed;
  }

  /** @internal */
  get [Symbol.toStringTag](): string {
    return "Weights";
  }

  /** @internal */
  protected release(pointer: number): void {
    this.heap.c.samebits_weights_free(pointer);
  }
}
