// JavaScript turns any value into a 32-bit integer without complaint, so none reaches C unchecked.

export type Shape = readonly number[];

const MOST_SIZE = 2 ** 31 - 1;
const MOST_FLOATS = 2 ** 29 - 17;

/** "Float64Array", "Array", "Null" and so on, for values of any realm. */
export function typeName(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

export function show(shape: Shape): string {
  return `[${shape.join(", ")}]`;
}

function checkNumber(name: string, value: unknown): number {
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

/** With ones in front, to make at least `rank` axes. */
export function widened(shape: Shape, rank: number): Shape {
  return [...Array(Math.max(rank - shape.length, 0)).fill(1), ...shape];
}

export function countOf(shape: Shape): number {
  return shape.includes(0) ? 0 : shape.reduce((count, size) => count * size, 1);
}

/** Returns a frozen copy. */
export function checkShape(name: string, value: unknown): Shape {
  if (!Array.isArray(value)) {
    throw new TypeError(`the shape of ${name} must be an array, not ${typeName(value)}`);
  }
  const shape = Array.from(value, (size, axis) => checkSize(`axis ${axis} of ${name}`, size));
  if (countOf(shape) > MOST_FLOATS) {
    throw new RangeError(`${name} has shape ${show(shape)}, but a tensor must be under 2 GiB`);
  }
  return Object.freeze(shape);
}

export function expectShape(name: string, actual: Shape, wanted: Shape): void {
  if (actual.length !== wanted.length || actual.some((size, axis) => size !== wanted[axis])) {
    throw new RangeError(`${name} has shape ${show(actual)}, but the call needs ${show(wanted)}`);
  }
}

export function expectRank(name: string, shape: Shape, least: number, most: number): void {
  if (shape.length < least || shape.length > most) {
    const range = most === Infinity ? `at least ${least}` : `${least} to ${most}`;
    const wanted = least === most ? least : range;
    throw new RangeError(`${name} has shape ${show(shape)}, but its rank must be ${wanted}`);
  }
}

/** A misspelt option would otherwise give a plausible, wrong result. */
export function checkOptions(options: unknown, known: readonly string[]): void {
  const choices = `the options are ${known.join(", ")}`;
  if (typeName(options) !== "Object") {
    throw new TypeError(`options must be an object, not ${typeName(options)}; ${choices}`);
  }
  for (const name of Object.keys(options as object)) {
    if (!known.includes(name)) throw new TypeError(`unknown option ${name}; ${choices}`);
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
