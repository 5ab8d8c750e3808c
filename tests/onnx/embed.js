// Prints the hash of MiniLM's output, in two ways: node embed.js MODEL TOKEN...
import { InferenceSession, Tensor } from "samebits/onnx";

const [model, ...ids] = process.argv.slice(2);
const each = (value) => new Tensor("int64", BigInt64Array.from(ids, value), [1, ids.length]);
const feeds = {
  input_ids: each(BigInt),
  attention_mask: each(() => 1n),
  token_type_ids: each(() => 0n),
};

for (const options of [{ threads: 1 }, { threads: 3, isa: "wasm_simd128" }]) {
  const session = await InferenceSession.create(model, options);
  console.log(session.hash(session.run(feeds).last_hidden_state));
  session.dispose();
}
