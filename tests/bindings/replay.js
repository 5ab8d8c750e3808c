// Makes each call on standard input in Node. README.md gives the format.
import { createHash } from "node:crypto";
import { createInterface } from "node:readline";
import { load, Tensor } from "samebits";

const { OPTIONS, SIGNATURES } = await import(
  new URL("signatures.js", import.meta.resolve("samebits"))
);
const sb = await load({ full: true, threads: 1 });

const ARRAYS = {
  float16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  int64: BigInt64Array,
  int32: Int32Array,
  int8: Int8Array,
  uint8: Uint8Array,
  bool: Uint8Array,
};
const FLAGS = /^(zeroExtended|pack|transposed|channelsLast|ceilMode|causal|upperLeft)$/;
const LISTS = /^(kernel|stride|padding|dilation)$/;

const camel = (name) => name.replace(/_./g, (pair) => pair[1].toUpperCase());
const items = (text) => (text ? text.split(",") : []);

function optionOf(word) {
  const [field, text] = word.split("=");
  const name = camel(field);
  const { type, length } = OPTIONS[name] ?? {};
  const values = items(text).map((item) => {
    if (type === "flag" || FLAGS.test(name)) return item === "1";
    return type === "bits" ? BigInt(item) : type === "choice" ? item : Number(item);
  });
  return [name, length || type === "axes" || LISTS.test(name) ? values : values[0]];
}

/** The package takes only dense operands. These start part of the way into their buffers. */
function gather(word) {
  const [dtype, sizes, steps, first, hex] = word.split(":");
  const [shape, strides] = [sizes, steps].map((text) => items(text).map(Number));
  const [memory, bytes] = [Buffer.from(hex, "hex"), ARRAYS[dtype].BYTES_PER_ELEMENT];
  const places = shape.reduce(
    (outer, size, axis) =>
      outer.flatMap((place) => Array.from({ length: size }, (_, i) => place + i * strides[axis])),
    [Number(first)],
  );
  const dense = new Uint8Array((1 + places.length) * bytes);
  for (const [i, place] of places.entries()) {
    for (let byte = 0; byte < bytes; byte++) {
      dense[(1 + i) * bytes + byte] = memory[place * bytes + byte];
    }
  }
  return { data: new ARRAYS[dtype](dense.buffer, bytes), shape, dtype };
}

const held = [];
function hold(resident) {
  held.push(resident);
  return resident;
}

let turn = 0;
/** Floats go in turn to JavaScript's memory, to a Tensor and to a view of one. */
function place(operand, takesViews) {
  turn = (turn + 1) % 7;
  if (operand.dtype !== "float32" || turn < 4) return operand;
  const tensor = hold(sb.tensor(operand));
  return turn === 6 && takesViews ? () => ({ data: tensor.view(), shape: tensor.shape }) : tensor;
}

const ROUTES = {
  apply(op, inputs, options) {
    const optional = SIGNATURES[op].outputs.filter((name) => name.endsWith("?"));
    for (const name of optional) options[camel(`return_${name.slice(0, -1)}`)] = true;
    return sb.apply(op, inputs, options);
  },
  elementwise: (op, [x, y]) => sb.elementwise(op, x, { y }),
  rowwise: (op, [x, weight, bias], options) => sb.rowwise(op, x, { weight, bias, ...options }),
  batch_norm: (_, [x, mean, variance, weight, bias], options) =>
    sb.batchNorm(x, { mean, variance, weight, bias, ...options }),
  linear: (activation, [x, w, bias, residual], { pack, ...options }) =>
    sb.linear(x, pack ? hold(sb.pack(w)) : w, { bias, residual, activation, ...options }),
  matmul: (activation, [a, b]) => sb.matmul(a, b, { activation }),
  conv(activation, [x, w, bias], { pack, groups, transposed, ...options }) {
    const weights = pack ? hold(sb.pack(w, { groups, transposed })) : w;
    const all = { bias, activation, groups, transposed, ...options };
    return sb[`conv${x.shape.length - 2}d`](x, weights, all);
  },
  pooling: (op, [x], options) => sb.pooling(op, x, options),
  attention: (_, [q, k, v, mask, bias], options) =>
    sb.attention(q, k, v, { mask, bias, ...options }),
  sample(_, [logits, seeds, steps], options) {
    const tokens = sb.sample(logits, { seeds: seeds.data, steps: steps.data, ...options });
    return { data: BigInt64Array.from(tokens, BigInt), shape: [tokens.length], dtype: "int64" };
  },
};

function describe(result) {
  const data = result instanceof Tensor ? hold(result).toArray() : result.data;
  const hash = createHash("md5").update(data).digest("hex");
  return `${result.dtype ?? "float32"}:${result.shape}:${hash}`;
}

function replay([route, op, ...words]) {
  const options = Object.fromEntries(words.filter((word) => word.includes("=")).map(optionOf));
  // Packing may grow the memory, which would end a view that was taken before it.
  const takesViews = route !== "apply" && !options.pack;
  const inputs = words
    .filter((word) => !word.includes("="))
    .map((word) => (word === "-" ? undefined : place(gather(word), takesViews)))
    .map((input) => (typeof input === "function" ? input() : input));
  try {
    return [ROUTES[route](op, inputs, options)].flat().map(describe).join(" ");
  } catch (error) {
    if (["TypeError", "RangeError", "Error"].includes(error.name)) return "refused";
    throw error;
  } finally {
    for (const resident of held.splice(0)) resident.dispose();
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(replay(line.split(" ")));
}
