import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { documented, ROOT } from "../support.js";

test("the documented emcmake build installs a library that links and runs", (t) => {
  const cwd = mkdtempSync(join(tmpdir(), "samebits-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  for (const name of readdirSync(ROOT)) {
    if (name !== "build") symlinkSync(join(ROOT, name), join(cwd, name));
  }
  const commands = documented("sh").find((block) => block.startsWith("emcmake"));
  const env = {
    ...process.env,
    CMAKE_BUILD_PARALLEL_LEVEL: availableParallelism(),
    // Spares a new Emscripten from compiling its C++ and graphics libraries.
    EMCC_CFLAGS: "-sDEFAULT_TO_CXX=0 -sAUTO_NATIVE_LIBRARIES=0 -Wno-unused-command-line-argument",
  };
  const output = execFileSync("sh", ["-ec", commands], { cwd, env, encoding: "utf8" });
  assert.match(output, /^-1\.5 12\n-1\.5 30\n$/m);
});
