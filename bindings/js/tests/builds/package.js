// The tarball as its users meet it.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { load } from "samebits";
import { documented, runScript } from "../support.js";

const PACKAGE = "node_modules/samebits";

test("each module that load() takes by default is under 150 KiB gzipped", () => {
  const modules = readdirSync(PACKAGE).filter((name) => /(?<!full.*)\.wasm$/.test(name));
  assert.equal(modules.length, 4);
  for (const name of modules) {
    assert.ok(gzipSync(readFileSync(join(PACKAGE, name))).length < 150 * 1024, name);
  }
});

test("the package has the library's version", async () => {
  const { version } = JSON.parse(readFileSync(join(PACKAGE, "package.json")));
  assert.equal((await load({ threads: 1 })).version, version);
});

test("the documented examples print what their comments say", () => {
  for (const example of documented("js")) {
    const promised = [...example.matchAll(/^console\.log.* \/\/ (.*)$/gm)].map(([, line]) => line);
    assert.deepEqual(runScript(example).trim().split("\n"), promised);
  }
});

test("the declarations know where a result lives", () => {
  writeFileSync(
    "typed.ts",
    `import { type HostTensor, load, type Tensor } from "samebits";
    const sb = await load({ threads: 1 });
    const host: HostTensor = { data: new Float32Array(1), shape: [1, 1] };
    using w = sb.pack(host);
    export const results: [HostTensor, Tensor, Tensor] = [
      sb.linear(host, w),
      sb.conv2d(sb.tensor(host), w, { padding: [1, [0, 1]] }),
      sb.matmul(host, host, { out: sb.zeros([1, 1]) }),
    ];
    sb.attention(sb.rowwise("softmax", sb.tensor(host)), host, host).dispose();
    sb.apply("top_k", [host], { k: 1 })[1].data.length;
    // @ts-expect-error
    sb.apply("resize", [host], { interpolation: "area" });
    // @ts-expect-error
    sb.elementwise("softmax", host);
    // @ts-expect-error
    sb.linear(new Float64Array(1), w);
    // @ts-expect-error
    sb.linear(host, w).dispose();`,
  );
  const flags = ["--noEmit", "--strict", "--target", "es2022", "--module", "nodenext"];
  const tsc = join(process.execPath, "../../lib/node_modules/typescript/bin/tsc");
  const { status, stdout } = spawnSync(process.execPath, [tsc, ...flags, "typed.ts"]);
  assert.equal(status, 0, String(stdout));
});
