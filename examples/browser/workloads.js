// The projection and the convolution of ../demo.c, with the hashes that it prints.

/** Values in [-1, 1) that involve no rounding, so any language can make the same ones. */
export function random(shape, seed) {
  const data = new Float32Array(shape.reduce((count, size) => count * size, 1));
  for (let i = 0, state = seed; i < data.length; i++) {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    data[i] = (state >>> 8) / 2 ** 23 - 1;
  }
  return { data, shape };
}

/** Uploads the operands once, and returns a function that computes without leaving linear memory. */
export function resident(operation, xShape, wShape, options = {}) {
  return (sb) => {
    const x = sb.tensor(random(xShape, 1));
    const w = sb.pack(random(wShape, 2));
    const bias = sb.tensor(random([wShape[0]], 3));
    const out = sb[operation](x, w, { ...options, bias });
    return () => sb[operation](x, w, { ...options, bias, out });
  };
}

export const WORKLOADS = [
  {
    title: "Projection, 63 × 1024 × 1024",
    flops: 2 * 63 * 1024 * 1024,
    prepare: resident("linear", [63, 1024], [1024, 1024]),
    nativeHash: "1327af20722d9733",
  },
  {
    title: "Convolution, 64 → 64, 3 × 3, 56 × 56",
    flops: 2 * 64 * 56 * 56 * 64 * 3 * 3,
    prepare: resident("conv2d", [1, 64, 56, 56], [64, 64, 3, 3], { padding: 1 }),
    nativeHash: "af3d0613b6ac063e",
  },
];
