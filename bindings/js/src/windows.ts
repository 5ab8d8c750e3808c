// Where the windows of a convolution or a pooling lie.

import { checkFlag, checkSize } from "./checks.js";
import type { Fields } from "./heap.js";
import type { Shape } from "./shapes.js";

/** One value for all spatial axes, or one for each. */
export type PerAxis<T = number> = number | readonly T[];

export interface WindowOptions {
  /** Default: 1 in a convolution, and the kernel's size in pooling. */
  stride?: PerAxis;
  /** On both sides of an axis, or [before, after]. Default: 0. */
  padding?: PerAxis<number | readonly [number, number]>;
  /** Default: 1. */
  dilation?: PerAxis;
  /** Whether x and the result are [batch, ..., channels]; or that for each, as [x, result]. */
  channelsLast?: boolean | readonly [boolean, boolean];
}

export const WINDOW_OPTIONS = ["stride", "padding", "dilation", "channelsLast"];

function spread(name: string, value: unknown, count: number): unknown[] {
  if (!Array.isArray(value)) return Array(count).fill(value);
  if (value.length !== count) {
    throw new RangeError(`${name} has ${value.length} values, but the call needs ${count}`);
  }
  return Array.from(value);
}

export function perAxis(name: string, value: unknown, rank: number, least = 1): number[] {
  return spread(name, value, rank).map((size) => checkSize(name, size, least));
}

export function layouts(options: WindowOptions): { x_layout: number; out_layout: number } {
  const [x_layout, out_layout] = spread("channelsLast", options.channelsLast, 2).map((last) =>
    checkFlag("channelsLast", last),
  );
  return { x_layout, out_layout };
}

/** [batch, channels, ...] of a shape in that layout. */
export function channelsFirst(shape: Shape, layout: number): Shape {
  return layout ? [shape[0], ...shape.slice(-1), ...shape.slice(1, -1)] : shape;
}

/** The reverse. */
export function inLayout([batch, channels, ...size]: Shape, layout: number): Shape {
  return layout ? [batch, ...size, channels] : [batch, channels, ...size];
}

export function steps(options: WindowOptions, rank: number, usualStride: PerAxis): Fields {
  const pads = spread("padding", options.padding ?? 0, rank).map((sides) =>
    spread("an axis of padding", sides, 2).map((pad) => checkSize("padding", pad)),
  );
  return {
    stride: perAxis("stride", options.stride ?? usualStride, rank),
    dilation: perAxis("dilation", options.dilation ?? 1, rank),
    pad_before: pads.map(([before]) => before),
    pad_after: pads.map(([, after]) => after),
  };
}
