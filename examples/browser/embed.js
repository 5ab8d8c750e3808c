const input = document.querySelector("input");
const results = document.querySelector("dl");
const worker = new Worker("embedder.js", { type: "module" });
let waiting = false;

/** One sentence at a time, so that fast typing builds no queue. */
function ask() {
  if (waiting) return;
  waiting = true;
  results.setAttribute("aria-busy", "true");
  worker.postMessage(input.value);
}

function show(texts) {
  for (const [id, text] of Object.entries(texts)) document.getElementById(id).textContent = text;
  results.setAttribute("aria-busy", "false");
  waiting = false;
}

worker.onerror = (event) => show({ status: `Failed: ${event.message ?? "no embedder.js"}` });
worker.onmessage = ({ data: { sentence, ...texts } }) => {
  show(texts);
  if (sentence !== input.value) ask();
};
input.addEventListener("input", ask);
ask();
