import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { load } from "samebits";
import { random, WORKLOADS } from "../../browser/workloads.js";
import { runScript, SELF_TEST_HASH } from "../support.js";

test("the demo's workloads have their native hashes on 1 and 3 threads", async () => {
  for (const threads of [1, 3]) {
    const sb = await load({ threads });
    for (const { prepare, nativeHash } of WORKLOADS)
      assert.equal(sb.hash(prepare(sb)()), nativeHash);
    sb.dispose();
  }
});

test("workers keep the bits through sleep, growth and many short calls", async () => {
  const [alone, team] = [await load({ threads: 1 }), await load({ threads: 4 })];
  const [x, w] = [random([12, 256], 1), random([192, 256], 2)];
  const expected = alone.hash(alone.linear(x, w));
  for (let call = 0; call < 100; call++) {
    if (call % 20 === 0) await sleep(20);
    assert.equal(team.hash(team.linear(team.tensor(x), team.tensor(w))), expected);
  }
  team.dispose();
});

test("Node exits after a threaded call, with no dispose", () => {
  const script = `import { load } from "samebits";
    const sb = await load({ threads: 3 });
    console.log(sb.threads, sb.selfTest());`;
  assert.equal(runScript(script), `3 ${SELF_TEST_HASH}\n`);
});

test("dispose ends the workers", () => {
  const script = `import { once } from "node:events";
    import { load } from "samebits";
    const workers = [];
    process.on("worker", (worker) => workers.push(worker));
    const sb = await load({ threads: 3 });
    for (const worker of workers) worker.ref();
    sb.dispose();
    console.log(...(await Promise.all(workers.map((worker) => once(worker, "exit")))).flat());`;
  assert.equal(runScript(script), "0 0\n");
});

test("where workers are forbidden, one thread gives the same bits", () => {
  const script = `import { load } from "samebits";
    const sb = await load({ threads: 3 });
    console.log(sb.threads, sb.selfTest());`;
  const permission = process.version.startsWith("v20.")
    ? "--experimental-permission"
    : "--permission";
  assert.equal(
    runScript(script, permission, "--allow-fs-read=*", "--no-warnings"),
    `1 ${SELF_TEST_HASH}\n`,
  );
});
