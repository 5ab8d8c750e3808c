// How arguments reach linear memory and results leave it. Every operation describes all of its
// arguments first and allocates afterwards: growing the memory ends any argument that views it.

import { checkShape, countOf, expectShape, type Shape, show, typeName } from "./checks.js";
import type { Fields, Heap } from "./heap.js";
import { Tensor, Weights } from "./resident.js";

/** Dense, row-major floats in JavaScript's own memory. */
export interface HostTensor {
  data: Float32Array;
  shape: readonly number[];
}

/** A bare Float32Array is a vector. */
export type Input = Tensor | HostTensor | Float32Array;
export type Output = Tensor | HostTensor;

/** A byte for each key. A bare Uint8Array is a vector. */
export type Mask = { data: Uint8Array; shape: readonly number[] } | Uint8Array;

export interface OutputOptions<O extends Output | undefined = Output> {
  /** Receives the result and is returned. It has the result's shape, and overlaps no input,
   * unless the call can run in place. */
  out?: O;
}

/** The floats are at `pointer` in linear memory, or else in `data`. */
export interface Operand {
  name: string;
  value: unknown;
  shape: Shape;
  pointer?: number;
  data?: Float32Array;
}

/** A detached array would pass for an empty one. Only using it tells them apart everywhere. */
export function checkAttached<T extends Float32Array | Uint16Array | Uint8Array>(
  name: string,
  data: T,
): T {
  try {
    data.at(0);
    return data;
  } catch (cause) {
    throw new TypeError(`${name} is detached; if it came from view(), call view() again`, {
      cause,
    });
  }
}

function remedyFor(type: string): string {
  if (type === "Uint8Array" || type.endsWith("ArrayBuffer")) {
    // Float32Array.from() would make a float of each byte.
    return "; if it holds the bytes of floats, view them with new Float32Array(buffer, byteOffset, count)";
  }
  return type.endsWith("Array") ? "; convert it with Float32Array.from()" : "";
}

function checkFloats(name: string, value: unknown, kinds: string): Float32Array {
  const type = typeName(value);
  if (type === "Float32Array") return checkAttached(name, value as Float32Array);
  throw new TypeError(`${name} must be ${kinds}, not ${type}${remedyFor(type)}`);
}

function asHostTensor(name: string, value: unknown): HostTensor {
  if (typeName(value) !== "Object") {
    const data = checkFloats(name, value, "a Tensor, { data, shape } or a Float32Array");
    return { data, shape: [data.length] };
  }
  const { data, shape } = value as HostTensor;
  return { data: checkFloats(`${name}.data`, data, "a Float32Array"), shape };
}

export function checkFilled(name: string, sizes: unknown, length: number): Shape {
  const shape = checkShape(name, sizes);
  if (length !== countOf(shape)) {
    throw new RangeError(`${name} has shape ${show(shape)} but ${length} values`);
  }
  return shape;
}

export function describe(heap: Heap, name: string, value: unknown): Operand {
  if (value instanceof Tensor) {
    return { name, value, shape: value.shape, pointer: value.pointerIn(heap, name) };
  }
  const host = asHostTensor(name, value);
  const { data } = host;
  const shape = checkFilled(name, host.shape, data.length);
  return data.buffer === heap.memory.buffer
    ? { name, value, shape, pointer: data.byteOffset }
    : { name, value, shape, data };
}

export function describeOptional(heap: Heap, name: string, value: unknown): Operand | undefined {
  return value === undefined || value === null ? undefined : describe(heap, name, value);
}

/** Copies the bytes, in case they view linear memory. */
export function describeMask(
  value: unknown,
): { name: string; shape: Shape; data: Uint8Array } | undefined {
  if (value === undefined || value === null) return undefined;
  const bare = value as Uint8Array;
  const { data, shape } =
    typeName(value) === "Object"
      ? (value as Exclude<Mask, Uint8Array>)
      : { data: bare, shape: [bare.length] };
  if (typeName(data) !== "Uint8Array") {
    throw new TypeError(`the values of mask must be a Uint8Array, not ${typeName(data)}`);
  }
  const copy = new Uint8Array(checkAttached("mask", data));
  return { name: "mask", shape: checkFilled("mask", shape, copy.length), data: copy };
}

export function describeWeights(heap: Heap, value: unknown): Operand {
  return value instanceof Weights
    ? { name: "w", value, shape: value.shape, pointer: value.pointerIn(heap, "w") }
    : describe(heap, "w", value);
}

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
  return out ? (out.value as Output) : { data: values.slice(), shape };
}
