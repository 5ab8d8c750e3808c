import assert from "node:assert/strict";
import { test } from "node:test";
import { load } from "samebits";
import { random } from "../../browser/workloads.js";
import { assertSameBits, runScript } from "../support.js";

const MIB = 2 ** 20;
const [x, w] = [random([16, 256], 1), random([256, 256], 2)];
const expected = (await load({ threads: 1 })).linear(x, w).data;

for (const threads of [1, 2]) {
  test(`results outlast the growth of memory, on ${threads} thread(s)`, async () => {
    const sb = await load({ threads });
    const [onHost, resident] = [sb.linear(x, w), sb.linear(sb.tensor(x), w)];
    const before = resident.view().buffer.byteLength;
    sb.zeros([(64 * MIB) / 4]);
    assert.ok(resident.view().buffer.byteLength > before + 60 * MIB);
    assertSameBits(onHost.data, expected);
    assertSameBits(resident.toArray(), expected);
    sb.dispose();
  });

  test(`views serve in a call that grows memory, on ${threads} thread(s)`, async () => {
    const sb = await load({ threads });
    const tall = { data: new Float32Array(8192 * 256), shape: [8192, 256] };
    tall.data.set(w.data);
    const [row, out] = [sb.tensor(x.data.subarray(0, 256)), sb.zeros([8192])];
    const before = out.view().buffer.byteLength;
    sb.linear(row.view(), tall, { out: out.view() });
    assert.ok(out.view().buffer.byteLength > before);
    assertSameBits(out.view().subarray(0, 256), expected.subarray(0, 256));
    const large = sb.tensor(tall);
    assert.equal(sb.hash(sb.tensor(large.view())), sb.hash(tall));
    sb.dispose();
  });
}

test("a view that growth has ended is refused", async () => {
  const sb = await load({ threads: 1 });
  const data = sb.tensor(x).view();
  sb.zeros([MIB]);
  assert.throws(() => sb.linear({ data, shape: x.shape }, w), /call view\(\) again/);
  assert.throws(() => sb.hash(data), /call view\(\) again/);
});

test("pointers above 2 GiB work, in workers too", async () => {
  const sb = await load({ threads: 2 });
  const ballast = [sb.zeros([2 ** 28]), sb.zeros([2 ** 28])];
  const tall = { data: new Float32Array(MIB), shape: [MIB / 256, 256] };
  tall.data.set(w.data);
  const high = sb.tensor(tall);
  assert.ok(high.view().byteOffset > 2 ** 31 && ballast[0].view().byteOffset < 2 ** 31);
  const row = x.data.subarray(0, 256);
  for (const weights of [high, tall, sb.pack(high)]) {
    assertSameBits(sb.linear(row, weights).data.subarray(0, 256), expected.subarray(0, 256));
  }
  assert.throws(() => sb.zeros([2 ** 29 - 64]), { name: "RangeError", message: /out of memory/ });
  sb.dispose();
});

test("calls, failed calls and disposal leak nothing", async () => {
  const sb = await load({ threads: 1, maxMemory: 3 * MIB });
  const [row, packed] = [random([1, 256], 1), sb.pack(random([256, 256, 1], 1))];
  const signal = sb.zeros([1, 512, 256]);
  for (let round = 0; round < 20; round++) {
    sb.linear(row, w);
    sb.pack(w).dispose();
    sb.tensor(w).dispose();
    assert.throws(() => sb.conv1d(signal, packed, { groups: 2 }), /packed_w/);
  }
  assert.throws(() => sb.zeros([MIB]), { name: "RangeError", message: /out of memory/ });
  assertSameBits(sb.linear(x, w).data, expected);
});

test("a small maxMemory costs workers, and the instance still loads", async () => {
  for (const maxMemory of [MIB, 2 * MIB]) {
    const sb = await load({ threads: 8, maxMemory });
    assertSameBits(sb.linear(x, w).data, expected);
    sb.dispose();
  }
});

/** Stands in for an engine that refuses a memory that may grow beyond `most` bytes. */
function limitMemory(t, most) {
  const asked = [];
  const { Memory } = WebAssembly;
  WebAssembly.Memory = new Proxy(Memory, {
    construct(_, [limits]) {
      asked.push(limits.maximum / 16);
      if (limits.maximum * 65536 > most) throw new RangeError("Out of memory");
      return new Memory(limits);
    },
  });
  t.after(() => Object.assign(WebAssembly, { Memory }));
  return asked;
}

test("where 4 GiB is refused, the default is halved, and the workers stay", async (t) => {
  const mebibytes = limitMemory(t, 600 * MIB);
  const sb = await load({ threads: 2 });
  if (mebibytes[0] === 1) mebibytes.shift(); // the trial of an engine's relaxed multiply-add
  assert.deepEqual([mebibytes, sb.threads], [[4096, 2048, 1024, 512], 2]);
  assertSameBits(sb.linear(x, w).data, expected);
  sb.dispose();
  await assert.rejects(load({ threads: 2, maxMemory: 1024 * MIB }), /Out of memory/);
});

test("the workers fit the memory that the engine gave", async (t) => {
  limitMemory(t, MIB);
  const sb = await load({ threads: 8 });
  assert.equal(sb.threads, 1);
  assertSameBits(sb.linear(x, w).data, expected);
  sb.dispose();
});

test("an engine that gives no memory at all has its own error passed on", async (t) => {
  limitMemory(t, 0);
  await assert.rejects(load({ threads: 2 }), /Out of memory/);
});

test("a disposed instance lets its memory go, while it and its tensors are still held", () => {
  const script = `import { setTimeout as sleep } from "node:timers/promises";
    import { load } from "samebits";
    const sb = await load({ threads: 1 });
    const tensor = sb.zeros([4]);
    const buffer = new WeakRef(tensor.view().buffer);
    sb.dispose();
    for (let round = 0; round < 100 && buffer.deref(); round++) {
      await sleep(10);
      gc();
    }
    console.log(buffer.deref() === undefined, tensor.shape[0], sb.threads);`;
  assert.equal(runScript(script, "--expose-gc"), "true 4 1\n");
});

test("disposed instances do not pile up while the collector waits for a reason to run", () => {
  const script = `import { load } from "samebits";
    const resident = [];
    for (const threads of [2, 2, 2, 2, 1, 1, 1, 1]) {
      const sb = await load({ threads });
      sb.zeros([25 * 2 ** 20]);
      sb.dispose();
      resident.push(process.memoryUsage.rss() / 2 ** 20);
    }
    console.log(Math.max(...resident) - resident[0]);`;
  const mebibytes = Number(runScript(script));
  assert.ok(mebibytes < 250, `${mebibytes} MiB more than for one instance of 100`);
});
