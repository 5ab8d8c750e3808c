// Where the windows of a convolution or a pooling lie.

import { checkSize } from "./checks.js";
import type { Fields } from "./heap.js";

/** One value for all spatial axes, or one for each. */
export type PerAxis<T = number> = number | readonly T[];

export interface WindowOptions {
  /** Default: 1 in a convolution, and the kernel's size in pooling. */
  stride?: PerAxis;
  /** On both sides of an axis, or [before, after]. Default: 0. */
  padding?: PerAxis<number | readonly [number, number]>;
  /** Default: 1. */
  dilation?: PerAxis;
}

export const WINDOW_OPTIONS = ["stride", "padding", "dilation"];

function spread(name: string, value: unknown, count: number): unknown[] {
  if (!Array.isArray(value)) return Array(count).fill(value);
  if (value.length !== count) {
    throw new RangeError(`${name} has ${value.length} values, but the call needs ${count}`);
  }
  return Array.from(value);
}

export function positivePerAxis(name: string, value: unknown, rank: number): number[] {
  return spread(name, value, rank).map((size) => checkSize(name, size, 1));
}

export function steps(options: WindowOptions, rank: number, usualStride: PerAxis): Fields {
  const pads = spread("padding", options.padding ?? 0, rank).map((sides) =>
    spread("an axis of padding", sides, 2).map((pad) => checkSize("padding", pad)),
  );
  return {
    stride: positivePerAxis("stride", options.stride ?? usualStride, rank),
    dilation: positivePerAxis("dilation", options.dilation ?? 1, rank),
    pad_before: pads.map(([before]) => before),
    pad_after: pads.map(([, after]) => after),
  };
}
