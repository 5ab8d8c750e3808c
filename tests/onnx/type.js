// Types into the page, isolated and not, and prints the hashes: node type.js SENTENCE MODEL VOCABULARY
import { writeFileSync } from "node:fs";
import { serve } from "./browser/serve.js";
import { launch } from "./tests/browser/chromium.js";

async function type(sentence) {
  const input = document.querySelector("input");
  input.value = sentence;
  input.dispatchEvent(new Event("input"));
  while (document.querySelector("[aria-busy=true]")) await new Promise((go) => setTimeout(go, 50));
  return (
    document.querySelector("#hash").textContent || document.querySelector("#status").textContent
  );
}

const [sentence, ...model] = process.argv.slice(2);
const browser = launch();
try {
  for (const isolated of [true, false]) {
    const server = await serve(`${import.meta.dirname}/node_modules/samebits`, {
      isolated,
      port: 0,
      model,
    });
    server.unref();
    const page = await browser.open(`http://127.0.0.1:${server.address().port}/embed.html`);
    console.log(await page.evaluate(`() => (${type})(${JSON.stringify(sentence)})`));
    writeFileSync(`${import.meta.dirname}/../embed.png`, await page.screenshot());
  }
} finally {
  await browser.close();
}
