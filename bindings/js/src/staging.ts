// How arguments reach linear memory and results leave it. Every operation describes all of its
// arguments first and allocates afterwards: growing the memory ends any argument that views it.

import type { Fields, Heap } from "./heap.js";
import { dataOf, type Operand, type Output } from "./operand.js";
import { Tensor, Weights } from "./resident.js";
import { checkShape, countOf, expectShape, type Shape } from "./shapes.js";
import { ownedLike } from "./views.js";

function room(heap: Heap, name: string, shape: Shape): number {
  return heap.temporary(countOf(shape) * Float32Array.BYTES_PER_ELEMENT, name);
}

/** The operand's address until the heap's scope ends, or NULL for one that was not given. */
export function stage(heap: Heap, operand: Operand | undefined): number {
  if (!operand?.data) return operand?.pointer ?? 0;
  const pointer = room(heap, operand.name, operand.shape);
  heap.floats(pointer, operand.data.length).set(operand.data);
  return pointer;
}

export function stageWeights(heap: Heap, w: Operand): Fields {
  return { [w.value instanceof Weights ? "packed_w" : "w"]: stage(heap, w) };
}

/** A new tensor that `fill` writes, unless it throws. */
export function filledTensor(heap: Heap, shape: Shape, fill: (pointer: number) => void): Tensor {
  const tensor = Tensor.uninitialised(heap, shape, "the result");
  try {
    fill(tensor.pointerIn(heap, "the result"));
    return tensor;
  } catch (error) {
    tensor.dispose();
    throw error;
  }
}

/** `out` itself, unless it is a view that the call has ended by growing the memory. */
function reattached(heap: Heap, out: Output, values: Float32Array): Output {
  const given = dataOf(out) as Float32Array;
  if (out instanceof Tensor || given.length === values.length) return out;
  const data = ownedLike(given, heap.views.expose(values));
  return (given === (out as unknown) ? data : { ...out, data }) as Output;
}

/** Has `call`, which returns a status, write to `out`, or else to a new result that lives where
 * `first` does. */
export function produce(
  heap: Heap,
  first: Operand,
  out: Operand | undefined,
  sizes: Shape,
  call: (pointer: number) => number,
): Output {
  const shape = checkShape("the result", sizes);
  const compute = (pointer: number): void => heap.check(call(pointer));
  if (out) expectShape("out", out.shape, shape);
  else if (first.value instanceof Tensor) return filledTensor(heap, shape, compute);

  const pointer = out?.pointer ?? room(heap, "the result", shape);
  compute(pointer);
  const values = heap.floats(pointer, countOf(shape));
  out?.data?.set(values);
  return out ? reattached(heap, out.value as Output, values) : { data: values.slice(), shape };
}
