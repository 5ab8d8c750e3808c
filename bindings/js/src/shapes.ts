import { checkSize, typeName } from "./checks.js";

export type Shape = readonly number[];

const MOST_FLOATS = 2 ** 29 - 17;

export function show(shape: Shape): string {
  return `[${shape.join(", ")}]`;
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
