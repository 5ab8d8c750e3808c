// Serves these pages, the package and MiniLM's files on 127.0.0.1: node serve.js PACKAGE FILE...
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, extname, join } from "node:path";

const TYPES = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };
/** With these a page is cross-origin isolated, and may share memory with its workers. */
const ISOLATION = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};

function routes(prefix, directory) {
  const names = readdirSync(directory).filter((name) => extname(name) in TYPES);
  return names.map((name) => [prefix + name.replace("index.html", ""), join(directory, name)]);
}

export async function serve(packageDirectory, { isolated = true, port = 8080, model = [] } = {}) {
  const files = new Map([
    ...routes("/", import.meta.dirname),
    ...routes("/samebits/", packageDirectory),
    ...model.map((file) => [`/model/${basename(file)}`, file]),
  ]);
  const server = createServer((request, response) => {
    const file = files.get(request.url.split("?")[0]);
    if (!file) return response.writeHead(404).end();
    const type = TYPES[extname(file)] ?? "application/octet-stream";
    response.writeHead(200, { "Content-Type": type, ...(isolated && ISOLATION) });
    response.end(readFileSync(file));
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return server;
}

if (import.meta.main) {
  const server = await serve(process.argv[2], { model: process.argv.slice(3) });
  console.log(`Open http://127.0.0.1:${server.address().port}/embed.html`);
}
