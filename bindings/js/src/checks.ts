// JavaScript turns any value into a 32-bit integer without complaint, so none reaches C unchecked.

const MOST_SIZE = 2 ** 31 - 1;

/** "Float64Array", "Array", "Null" and so on, for values of any realm. */
export function typeName(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

export function checkNumber(name: string, value: unknown): number {
  if (typeof value !== "number") {
    throw new TypeError(`${name} must be a number, not ${typeName(value)}`);
  }
  return value;
}

export function checkSize(name: string, size: unknown, least = 0, most = MOST_SIZE): number {
  const value = checkNumber(name, size);
  if (!Number.isInteger(value) || value < least || value > most) {
    throw new RangeError(`${name} is ${value}; it must be a whole number from ${least} to ${most}`);
  }
  return value;
}

/** Of 64 bits, signed or not. */
export type Integer = number | bigint;

export function checkInteger(name: string, value: unknown, bitsIfPositive = 64n): bigint {
  if (typeof value !== "bigint" && !Number.isSafeInteger(value)) {
    throw new TypeError(`${name} has ${String(value)}, which is no safe integer or bigint`);
  }
  const integer = BigInt(value as Integer);
  if (integer < -(2n ** 63n) || integer >= 2n ** bitsIfPositive) {
    throw new RangeError(`${name} has ${integer}, which does not fit 64 bits`);
  }
  return integer;
}

/** The word that holds a float field. */
export function floatBits(name: string, value: unknown): number {
  return new Uint32Array(Float32Array.of(checkNumber(name, value)).buffer)[0];
}

export function checkFlag(name: string, given: unknown): number {
  const value = given ?? false;
  if (typeof value !== "boolean") {
    throw new TypeError(`${name} must be a boolean, not ${typeName(value)}`);
  }
  return Number(value);
}

/** A misspelt option would otherwise give a plausible, wrong result. */
export function checkOptions(options: unknown, known: readonly string[]): void {
  const choices = `the options are ${known.join(", ")}`;
  if (typeName(options) !== "Object") {
    throw new TypeError(`options must be an object, not ${typeName(options)}; ${choices}`);
  }
  for (const [name, value] of Object.entries(options as object)) {
    if (value === undefined || value === null || known.includes(name)) continue;
    throw new TypeError(`unknown option ${name}; ${choices}`);
  }
}

/** The record of an op in operations.ts. */
export function checkOp<T>(name: string, op: unknown, known: Record<string, T>): T {
  if (typeof op !== "string" || !Object.hasOwn(known, op)) {
    const given = typeof op === "string" ? `"${op}"` : typeName(op);
    throw new TypeError(`${name} must be one of ${Object.keys(known).join(", ")}; not ${given}`);
  }
  return known[op];
}
