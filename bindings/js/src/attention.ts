import { checkFlag, checkOptions, checkSize, floatBits } from "./checks.js";
import type { Fields, Heap } from "./heap.js";
import type { Input, Mask, Operand, Output, OutputOptions } from "./operand.js";
import { describe, describeMask, describeOptional } from "./operand.js";
import { expectRank, expectShape, type Shape, show, widened } from "./shapes.js";
import { produce, stage } from "./staging.js";

export interface AttentionOptions<O extends Output | undefined = Output> extends OutputOptions<O> {
  /** q's heads. With it, q, k, v and the result are [batch, positions, heads × size], as linear()
   * gives and takes them. */
  heads?: number;
  /** Uses only the first so many positions of k and v, as of a cache. Default: all. */
  keys?: number;
  /** Not 0. Default: 1 / sqrt(size). */
  scale?: number;
  /** Positive. Each scaled product s becomes softCap × tanh(s / softCap), before the bias. */
  softCap?: number;
  /** Hides later positions. The queries are the last ones. */
  causal?: boolean;
  /** Makes the queries the first positions instead, as in PyTorch and ONNX. */
  upperLeft?: boolean;
  /** Hides positions this far away or further. */
  window?: number;
  /** 0 hides a key. It is [batch, heads, queries, keys], and the first three axes broadcast. */
  mask?: Mask | null;
  /** Added to the scores, and shaped as a mask. -Infinity hides a key. */
  bias?: Input | null;
}

type Options = AttentionOptions<Output | undefined>;

/** Batch, heads, positions and size, and the strides of the first three. */
interface Layout {
  sizes: Shape;
  strides: Shape;
}

function headsFirst({ name, shape }: Operand): Layout {
  expectRank(name, shape, 4, 4);
  const [, heads, positions, size] = shape;
  const head = Math.max(positions, 1) * size;
  return { sizes: shape, strides: [heads * head, head, size] };
}

function headsSideBySide({ name, shape }: Pick<Operand, "name" | "shape">, heads: number): Layout {
  const [batch, positions, width] = shape;
  const size = width / heads;
  if (!Number.isInteger(heads) || !Number.isInteger(size)) {
    throw new RangeError(
      `${name} has shape ${show(shape)}, which does not split into ${heads} heads`,
    );
  }
  return {
    sizes: [batch, heads, positions, size],
    strides: [Math.max(positions, 1) * width, size, width],
  };
}

function layOut(q: Operand, k: Operand, v: Operand, heads: number | undefined): Layout[] {
  if (heads === undefined) return [q, k, v].map(headsFirst);
  for (const { name, shape } of [q, k, v]) expectRank(name, shape, 3, 3);
  const query = headsSideBySide(q, checkSize("heads", heads, 1));
  const kvHeads = k.shape[2] / checkSize("the size of a head", query.sizes[3], 1);
  return [query, headsSideBySide(k, kvHeads), headsSideBySide(v, kvHeads)];
}

/** Of a cache in JavaScript's memory, only the first `keys` positions are copied. */
function stageKeys(heap: Heap, operand: Operand, layout: Layout, keys: number): Fields {
  const { name, data } = operand;
  const [batch, heads, room, size] = layout.sizes;
  if (!data || keys === room) {
    return { [name]: stage(heap, operand), [`${name}_stride`]: layout.strides };
  }
  const sideBySide = operand.shape.length === 3;
  const [blocks, width] = sideBySide ? [batch, heads * size] : [batch * heads, size];
  const pointer = heap.temporary(blocks * keys * width * data.BYTES_PER_ELEMENT, name);
  const copy = heap.floats(pointer, blocks * keys * width);
  for (let block = 0; block < blocks; block++) {
    const first = block * room * width;
    copy.set(data.subarray(first, first + keys * width), block * keys * width);
  }
  const strides = sideBySide ? [Math.max(keys, 1) * width, size, width] : [];
  return { [name]: pointer, [`${name}_stride`]: strides };
}

/** The first three sizes of a mask or a bias. */
function broadcast(operand: Pick<Operand, "name" | "shape"> | undefined, scores: Shape): Shape {
  if (!operand) return [];
  const wide = widened(operand.shape, 4);
  if (wide.some((size, axis) => size !== scores[axis] && (size !== 1 || axis >= 3))) {
    const wanted = `${show(scores)}, or 1 on any of the first three axes`;
    throw new RangeError(
      `${operand.name} has shape ${show(operand.shape)}, but the call needs ${wanted}`,
    );
  }
  return wide.slice(0, 3);
}

/** C takes 0 as a request for the default. */
function nonzeroBits(name: string, given: number | undefined, fallback: string): number {
  const bits = floatBits(name, given ?? 0);
  if (Math.fround(given ?? 1) === 0) {
    throw new RangeError(`${name} is 0; leave it out for ${fallback}`);
  }
  return bits;
}

function scoring(options: Options): Record<string, number> {
  const window = options.window ?? undefined;
  return {
    scale: nonzeroBits("scale", options.scale, "1 / sqrt(size)"),
    soft_cap: nonzeroBits("softCap", options.softCap, "no cap"),
    causal: checkFlag("causal", options.causal),
    upper_left: checkFlag("upperLeft", options.upperLeft),
    window: window === undefined ? 0 : checkSize("window", window, 1),
  };
}

export function attention(heap: Heap, inputs: unknown[], options: Options): Output {
  const scores = ["scale", "softCap", "causal", "upperLeft", "window", "mask", "bias"];
  checkOptions(options, ["heads", "keys", ...scores, "out"]);
  const [q, k, v] = ["q", "k", "v"].map((name, i) => describe(heap, name, inputs[i]));
  const mask = describeMask(heap, options.mask);
  const bias = describeOptional(heap, "bias", options.bias);
  const out = describeOptional(heap, "out", options.out);
  const givenHeads = options.heads ?? undefined;
  const [query, key, value] = layOut(q, k, v, givenHeads);
  const [batch, heads, queries, head_size] = query.sizes;
  const [, kv_heads, room] = key.sizes;
  const value_size = checkSize("the size of a head of v", value.sizes[3], 1);
  expectShape("k, by heads,", key.sizes, [
    batch,
    checkSize("the number of heads in k", kv_heads, 1),
    room,
    head_size,
  ]);
  expectShape("v, by heads,", value.sizes, [batch, kv_heads, room, value_size]);
  const keys = checkSize("keys", options.keys ?? room, 0, room);

  const sideBySide = givenHeads !== undefined;
  const shape = sideBySide
    ? [batch, queries, heads * value_size]
    : [batch, heads, queries, value_size];
  const desc = {
    ...{ batch, heads, queries, keys, head_size, kv_heads, value_size },
    ...scoring(options),
    q_stride: query.strides,
    out_stride: sideBySide ? headsSideBySide({ name: "out", shape }, heads).strides : [],
    mask_shape: broadcast(mask, [batch, heads, queries, keys]),
    bias_shape: broadcast(bias, [batch, heads, queries, keys]),
  };
  return produce(heap, q, out, shape, (pointer) =>
    heap.run("attention", {
      ...desc,
      q: stage(heap, q),
      ...stageKeys(heap, k, key, keys),
      ...stageKeys(heap, v, value, keys),
      mask: mask ? heap.temporaryBytes(mask.data, "mask") : 0,
      bias: stage(heap, bias),
      out: pointer,
    }),
  );
}
