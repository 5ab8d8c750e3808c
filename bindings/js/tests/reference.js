// The default order in plain JavaScript, for finite values.

const double = new Float64Array(1);
const doubleBits = new BigInt64Array(double.buffer);

function fma(a, b, c) {
  const product = a * b;
  const sum = product + c;
  const error = product - (sum - (sum - product)) + (c - (sum - product));
  double[0] = sum;
  if (error !== 0) doubleBits[0] = (doubleBits[0] - (error < 0 !== sum < 0 ? 1n : 0n)) | 1n;
  return Math.fround(double[0]);
}

/** `terms` holds [x, w] pairs. */
export function dot(terms, bias = 0) {
  const body = terms.length & ~7;
  let lanes = Array(8).fill(0);
  for (let p = 0; p < body; p++) lanes[p % 8] = fma(...terms[p], lanes[p % 8]);
  for (const half of [4, 2, 1]) {
    lanes = lanes.slice(0, half).map((lane, i) => Math.fround(lane + lanes[i + half]));
  }
  const sum = terms.slice(body).reduce((total, term) => fma(...term, total), lanes[0]);
  return Math.fround(sum + bias) + 0;
}

/** Every index of a shape, last axis fastest. */
export function indices(shape) {
  return shape.reduce(
    (outer, size) =>
      outer.flatMap((index) => Array.from({ length: size }, (_, i) => [...index, i])),
    [[]],
  );
}

/** Zero outside the tensor. */
export function at({ data, shape }, index) {
  if (index.some((i, axis) => i < 0 || i >= shape[axis])) return 0;
  return data[index.reduce((offset, i, axis) => offset * shape[axis] + i, 0)];
}

export function tabulate(shape, value) {
  return { data: Float32Array.from(indices(shape), value), shape };
}

export function linear(x, w, bias) {
  const [n, k] = w.shape;
  return tabulate([...x.shape.slice(0, -1), n], (index) => {
    const [row, j] = [index.slice(0, -1), index.at(-1)];
    return dot(
      indices([k]).map(([p]) => [at(x, [...row, p]), at(w, [j, p])]),
      bias?.[j],
    );
  });
}

export function conv(x, w, { bias, stride, padding, dilation, groups }) {
  const [filters, channels, ...kernel] = w.shape;
  const output = kernel.map((taps, axis) => {
    const padded = x.shape[axis + 2] + padding[axis][0] + padding[axis][1];
    return Math.floor((padded - (taps - 1) * dilation[axis] - 1) / stride[axis]) + 1;
  });
  const patch = indices([channels, ...kernel]);
  return tabulate([x.shape[0], filters, ...output], ([image, filter, ...place]) => {
    const first = Math.floor(filter / (filters / groups)) * channels;
    const terms = patch.map(([channel, ...tap]) => {
      const source = tap.map((t, i) => place[i] * stride[i] + t * dilation[i] - padding[i][0]);
      return [at(x, [image, first + channel, ...source]), at(w, [filter, channel, ...tap])];
    });
    return dot(terms, bias[filter]);
  });
}
