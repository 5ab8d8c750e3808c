// Runs in a worker, so that the page stays responsive. Answers each sentence with texts to show.
import { InferenceSession, Tensor } from "./samebits/onnx.js";
import { tokenize } from "./wordpiece.js";

async function readVocabulary() {
  const lines = (await (await fetch("model/vocab.txt")).text()).split("\n");
  return new Map(lines.map((token, id) => [token, BigInt(id)]));
}

const loading = Promise.all([InferenceSession.create("model/model.onnx"), readVocabulary()]);

/** The mean over the tokens, scaled to length 1. */
function pool({ data, dims: [, , width] }) {
  const sums = new Float64Array(width);
  for (const [index, value] of data.entries()) sums[index % width] += value;
  const length = Math.sqrt(sums.reduce((total, sum) => total + sum * sum, 0));
  return Array.from(sums, (sum) => sum / length);
}

async function embed(sentence) {
  const [session, vocabulary] = await loading;
  const tokens = tokenize(sentence, vocabulary);
  const each = (value) =>
    new Tensor("int64", BigInt64Array.from(tokens, value), [1, tokens.length]);
  const start = performance.now();
  const { last_hidden_state: hidden } = session.run({
    input_ids: each((token) => vocabulary.get(token)),
    attention_mask: each(() => 1n),
    token_type_ids: each(() => 0n),
  });
  const milliseconds = (performance.now() - start).toFixed(0);
  const values = pool(hidden).map((value) => value.toFixed(4));
  return {
    status: `${milliseconds} ms on ${session.isa}, threads: ${session.threads}`,
    tokens: tokens.join(" "),
    hash: session.hash(hidden),
    embedding: `${values.slice(0, 24).join(" ")} and ${values.length - 24} more`,
  };
}

self.onmessage = async ({ data: sentence }) => {
  const texts = await embed(sentence).catch((error) => ({ status: `Failed: ${error.message}` }));
  postMessage({ sentence, ...texts });
};
