// The options of apply(), as the words of a samebits_apply_desc.

import {
  checkFlag,
  checkInteger,
  checkNumber,
  checkOp,
  checkSize,
  floatBits,
  typeName,
} from "./checks.js";
import type { Fields } from "./heap.js";
import { DTYPES, OPTIONS } from "./signatures.js";

export type { Integer } from "./checks.js";
export type Dtype = (typeof DTYPES)[number];

/** As in gen/operations/records.py. */
export interface Option {
  field: string;
  type: string;
  choices?: readonly string[];
  length?: number;
  count?: string;
}

/** An optional operand's name ends with "?". An option whose default is undefined is required. */
export interface Signature {
  number: number;
  inputs: readonly string[];
  outputs: readonly string[];
  defaults: Record<string, unknown>;
  axesHaveLists?: boolean;
}

function wordsOf(name: string, { type, choices = DTYPES }: Option, value: unknown): number[] {
  const words = (array: Float64Array | BigInt64Array) => Array.from(new Uint32Array(array.buffer));
  switch (type) {
    case "size":
      return [checkSize(name, value)];
    case "flag":
      return [checkFlag(name, value)];
    case "choice":
    case "dtype":
      return [checkOp(name, value, Object.fromEntries(choices.map((each, i) => [each, i])))];
    case "integer":
    case "bits":
      return words(BigInt64Array.of(checkInteger(name, value, type === "bits" ? 64n : 63n)));
    case "double":
      return words(Float64Array.of(checkNumber(name, value)));
    default:
      return [floatBits(name, value)];
  }
}

function maskOf(given: unknown, rank: number, haveLists = false): number {
  let mask = 0;
  for (const axis of Array.isArray(given) ? given : [given]) {
    const bit = 1 << ((checkSize("an axis", axis, -rank, rank - 1) + rank) % rank);
    if (mask & bit || (haveLists && bit < mask)) {
      throw new RangeError(`axes is [${given}]; they must ${haveLists ? "ascend" : "differ"}`);
    }
    mask |= bit;
  }
  if (!mask && !haveLists) throw new RangeError("axes is empty");
  return mask;
}

/** `rank` is the first input's. */
export function optionFields(
  signature: Signature,
  given: Record<string, unknown>,
  rank: number,
): Fields {
  const fields: Fields = {};
  for (const [name, fallback] of Object.entries(signature.defaults)) {
    const option = OPTIONS[name];
    const value = given[name] ?? fallback;
    if (value === undefined) throw new TypeError(`the option ${name} is required`);
    if (option.type === "axes") {
      // C's default is the last axis, which suits a tensor of no axes too.
      fields[option.field] =
        value === -1 && !signature.axesHaveLists ? 0 : maskOf(value, rank, signature.axesHaveLists);
    } else if (!option.length) {
      fields[option.field] = wordsOf(name, option, value);
    } else if (Array.isArray(value)) {
      checkSize(`the length of ${name}`, value.length, 0, option.length);
      fields[option.field] = Array.from(value, (item) => wordsOf(name, option, item)).flat();
      if (option.count) fields[option.count] = value.length;
    } else {
      throw new TypeError(`${name} must be an array, not ${typeName(value)}`);
    }
  }
  return fields;
}
