// Any op of samebits_apply(), on dense tensors of any type.

import { type Dtype, optionFields } from "./apply-options.js";
import { checkFlag, checkOp, checkOptions, checkSize, typeName } from "./checks.js";
import type { Fields, Heap } from "./heap.js";
import { dataOf, shapeOf } from "./operand.js";
import { Tensor } from "./resident.js";
import { checkShape, countOf, expectShape, type Shape } from "./shapes.js";
import { DTYPES, SIGNATURES } from "./signatures.js";
import { checkUsable } from "./views.js";

const MOST_AXES = 8;
const ARRAYS = {
  float32: Float32Array,
  bfloat16: Uint16Array,
  float16: Uint16Array,
  int64: BigInt64Array,
  float64: Float64Array,
  int32: Int32Array,
  int8: Int8Array,
  uint8: Uint8Array,
};

export type TypedData = (typeof ARRAYS)[Dtype]["prototype"];

/** Dense and row-major, in JavaScript's own memory. Only a Uint16Array of bits needs its dtype. */
export interface TypedTensor {
  data: TypedData;
  shape: readonly number[];
  dtype?: Dtype;
}

/** A bare array is a vector. */
export type TypedInput = Tensor | TypedTensor | TypedData;

/** The elements are at `pointer` in linear memory, or else in `data`. */
interface Described {
  dtype: Dtype;
  shape: Shape;
  pointer?: number;
  data?: TypedData;
}

function bytesOf({ buffer, byteOffset, byteLength }: TypedData): Uint8Array {
  return new Uint8Array(buffer, byteOffset, byteLength);
}

function describe(heap: Heap, name: string, value: unknown): Described {
  if (value instanceof Tensor) {
    return { dtype: "float32", shape: value.shape, pointer: value.pointerIn(heap, name) };
  }
  const data = dataOf(value) as TypedData;
  const named = (value as TypedTensor).dtype;
  const suitable = DTYPES.filter((each) => ARRAYS[each].name === typeName(data));
  const dtype = named ?? (suitable.length === 1 ? suitable[0] : undefined);
  if (!dtype || !suitable.includes(dtype)) {
    const wanted = suitable.length
      ? `needs the dtype ${suitable.join(" or ")}`
      : "samebits does not take";
    throw new TypeError(`${name} has data of type ${typeName(data)}, which ${wanted}`);
  }
  // Staging one operand may grow the memory, and end a view of another.
  if (checkUsable(name, data).buffer === heap.memory.buffer) {
    throw new TypeError(`${name} is a view of linear memory; pass the Tensor itself`);
  }
  return { dtype, shape: shapeOf(name, value, data), data };
}

function describeAll(
  heap: Heap,
  what: string,
  names: readonly string[],
  values: unknown,
): (Described | undefined)[] {
  if (!Array.isArray(values) || values.length > names.length) {
    throw new TypeError(
      `${what} must be an array of at most ${names.length}: [${names.join(", ")}]`,
    );
  }
  return names.map((name, i) =>
    values[i] === undefined || values[i] === null
      ? undefined
      : describe(heap, name.replace("?", ""), values[i]),
  );
}

/** A samebits_tensor, for which it makes room unless the elements are in linear memory already. */
function stage(heap: Heap, operand: Described | undefined, isRead: boolean): number {
  if (!operand) return 0;
  const { dtype, shape, data } = operand;
  checkSize("the rank of an operand", shape.length, 0, MOST_AXES);
  operand.pointer ??=
    isRead && data
      ? heap.temporaryBytes(bytesOf(data), "an input")
      : heap.temporary(countOf(shape) * ARRAYS[dtype].BYTES_PER_ELEMENT, "a result");
  const strides = shape.map((_, axis) => countOf(shape.slice(axis + 1)));
  return heap.struct("tensor", {
    data: operand.pointer,
    dtype: DTYPES.indexOf(dtype),
    rank: shape.length,
    shape,
    strides,
  });
}

function expectedOutputs(heap: Heap, fields: Fields, count: number): Described[] {
  const size = heap.constant("tensor");
  const first = heap.temporary(count * size, "the results' shapes");
  heap.check(heap.c.samebits_apply_outputs(heap.struct("apply_desc", fields), first));
  return Array.from({ length: count }, (_, i) => {
    const read = (name: string, words = 1) => heap.field(first + i * size, `tensor.${name}`, words);
    const shape = checkShape("the result", read("shape", read("rank")[0]));
    return { dtype: DTYPES[read("dtype")[0]], shape };
  });
}

/** C does not see the originals of copies. */
function checkApart(outs: readonly (Described | undefined)[]): void {
  const arrays = outs.flatMap((out) => (out?.data?.length ? [out.data] : []));
  const reaches = (a: TypedData, b: TypedData) => a.byteOffset + a.byteLength > b.byteOffset;
  for (const [i, a] of arrays.entries()) {
    if (arrays.slice(0, i).some((b) => a.buffer === b.buffer && reaches(a, b) && reaches(b, a))) {
      throw new RangeError("two of out overlap");
    }
  }
}

function fetched(heap: Heap, { dtype, shape, pointer, data: given }: Described): TypedTensor {
  const data = given ?? new ARRAYS[dtype](countOf(shape));
  bytesOf(data).set(new Uint8Array(heap.memory.buffer, pointer, data.byteLength));
  return { data, shape, dtype };
}

function flagFor(output: string): string | undefined {
  const camel = `return_${output.slice(0, -1)}`.replace(/_./g, (pair) => pair[1].toUpperCase());
  return output.endsWith("?") ? camel : undefined;
}

export function apply(heap: Heap, op: string, values: readonly unknown[], given: object): unknown {
  if (!heap.c.samebits_apply) throw new TypeError("apply() needs load({ full: true })");
  const signature = checkOp("op", op, SIGNATURES);
  const flags = signature.outputs.map(flagFor);
  checkOptions(given, [
    ...Object.keys(signature.defaults),
    ...flags.flatMap((flag) => flag ?? []),
    "out",
  ]);
  const options = given as Record<string, unknown>;
  const several = flags.length > 1;
  const targets = (several ? (options.out ?? []) : [options.out]) as unknown[];
  const inputs = describeAll(heap, "inputs", signature.inputs, values);
  const outs = describeAll(heap, "out", signature.outputs, targets);
  checkApart(outs);
  const fields: Fields = {
    size: heap.constant("apply_desc"),
    op: signature.number,
    ...optionFields(signature, options, inputs[0]?.shape.length ?? 0),
    inputs: inputs.map((input) => stage(heap, input, true)),
  };

  const made: Tensor[] = [];
  try {
    const outputs = expectedOutputs(heap, fields, flags.length).map((expected, i) => {
      const [out, flag] = [outs[i], flags[i]];
      if (out) {
        expectShape("out", out.shape, expected.shape);
        if (out.dtype === expected.dtype) return out;
        throw new TypeError(`out has dtype ${out.dtype}, but the result has ${expected.dtype}`);
      }
      if (flag && !checkFlag(flag, options[flag])) return undefined;
      if (!(values[0] instanceof Tensor) || expected.dtype !== "float32") return expected;
      made[i] = Tensor.uninitialised(heap, expected.shape, "the result");
      return describe(heap, "the result", made[i]);
    });
    heap.check(
      heap.run("apply", { ...fields, outputs: outputs.map((each) => stage(heap, each, false)) }),
    );
    const results = outputs.map((output, i) => {
      const resident = made[i] || targets[i] instanceof Tensor;
      const copy = output && !resident ? fetched(heap, output) : undefined;
      return targets[i] ?? made[i] ?? copy;
    });
    return several ? results : results[0];
  } catch (error) {
    for (const tensor of made) tensor?.dispose();
    throw error;
  }
}
