// An ONNX model's inputs and outputs, on their way into and out of linear memory.

import { checkSize, typeName } from "./checks.js";
import type { Fields, Heap } from "./heap.js";
import { checkUsable } from "./views.js";

const MOST_AXES = 8;

/** Each type's number in samebits_onnx.h, and its array. An array's own type comes first. */
const TYPES = {
  float32: [1, Float32Array],
  uint8: [2, Uint8Array],
  int8: [3, Int8Array],
  uint16: [4, Uint16Array],
  int16: [5, Int16Array],
  int32: [6, Int32Array],
  int64: [7, BigInt64Array],
  bool: [9, Uint8Array],
  float16: [10, Uint16Array],
  float64: [11, Float64Array],
  uint32: [12, Uint32Array],
  uint64: [13, BigUint64Array],
  bfloat16: [16, Uint16Array],
} as const;

export type TensorType = keyof typeof TYPES;
export type TensorData = (typeof TYPES)[TensorType][1]["prototype"];

/** Dense and row-major. A 16-bit float is its bits. ONNX Runtime's tensors have this form too. */
export interface Feed {
  /** Default: the array's own. */
  type?: TensorType;
  data: TensorData;
  dims: readonly number[];
}

export class Tensor implements Feed {
  constructor(
    readonly type: TensorType,
    readonly data: TensorData,
    readonly dims: readonly number[] = [data.length],
  ) {}
}

/** As the file declares it. A size that can vary is a name, or null. */
export interface Port {
  name: string;
  type: TensorType | undefined;
  shape: (number | string | null)[] | undefined;
}

function findType(suits: (entry: (typeof TYPES)[TensorType]) => boolean): TensorType | undefined {
  return (Object.keys(TYPES) as TensorType[]).find((type) => suits(TYPES[type]));
}

export function tensorFields(heap: Heap, name: string, feed: Feed): Fields {
  const { data, dims, type: given } = feed ?? {};
  const type = given ?? findType(([, array]) => array.name === typeName(data));
  if (!ArrayBuffer.isView(data) || !Array.isArray(dims)) {
    throw new TypeError(`${name} must have a typed array as data, and an array as dims`);
  }
  if (!type || !Object.hasOwn(TYPES, type) || TYPES[type][1].name !== typeName(data)) {
    throw new TypeError(`${name} has a ${typeName(data)}, which cannot hold ${type ?? "a tensor"}`);
  }
  checkUsable(name, data);
  checkSize(`the rank of ${name}`, dims.length, 0, MOST_AXES);
  const shape = Array.from(dims, (size) => checkSize(`a size of ${name}`, size));
  if (shape.reduce((count, size) => count * size, 1) !== data.length) {
    throw new RangeError(`${name} has ${data.length} values, but its dims are [${shape}]`);
  }
  return {
    name: heap.temporaryText(name),
    data: heap.temporaryBytes(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), name),
    type: TYPES[type][0],
    rank: shape.length,
    shape,
  };
}

/** A copy of the samebits_onnx_tensor at `pointer`. */
export function readTensor(heap: Heap, pointer: number): Tensor {
  const read = (name: string, words = 1) => heap.field(pointer, `onnx_tensor.${name}`, words);
  const type = findType(([number]) => number === read("type")[0]) as TensorType;
  const dims = read("shape", read("rank")[0]);
  const data = new TYPES[type][1](dims.reduce((count, size) => count * size, 1));
  new Uint8Array(data.buffer).set(
    new Uint8Array(heap.memory.buffer, read("data")[0], data.byteLength),
  );
  return new Tensor(type, data, dims);
}

export function readPort(heap: Heap, pointer: number): Port {
  const read = (name: string, words = 1) => heap.field(pointer, `onnx_port.${name}`, words);
  const rank = read("rank")[0] | 0;
  const sizes = new BigInt64Array(Uint32Array.from(read("shape", 2 * MOST_AXES)).buffer);
  const shape = read("symbols", Math.max(rank, 0)).map((symbol, axis) =>
    sizes[axis] >= 0 ? Number(sizes[axis]) : symbol ? heap.text(symbol) : null,
  );
  return {
    name: heap.text(read("name")[0]),
    type: findType(([number]) => number === read("type")[0]),
    shape: rank < 0 ? undefined : shape,
  };
}
