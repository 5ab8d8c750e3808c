// Views of linear memory, and what else people really pass.
import assert from "node:assert/strict";
import { test } from "node:test";
import { load } from "samebits";
import { random } from "../../browser/workloads.js";
import { assertRefused, assertSameBits } from "../support.js";

const MIB = 2 ** 20;
const ones = (count) => new Float32Array(count).fill(1);
const sb = await load({ threads: 1, maxMemory: 4 * MIB });

for (const threads of [1, 2]) {
  test(`a disposed tensor's view is refused, on ${threads} thread(s)`, async () => {
    const own = await load({ threads });
    const gone = own.zeros([8]);
    const view = gone.view();
    const byHand = new Float32Array(view.buffer, view.byteOffset, 8);
    const part = view.subarray(2).subarray(2);
    gone.dispose();
    assertRefused("TypeError", [[() => own.hash(byHand), /has been disposed/]]);
    const heir = own.zeros([8]);
    assert.equal(heir.view().byteOffset, view.byteOffset);
    if (threads > 1) own.zeros([MIB]); // the old buffer goes on working
    for (const each of [own, sb]) {
      assertRefused("TypeError", [
        [() => each.elementwise("exp", ones(8), { out: view }), /out is a view of a tensor that/],
        [() => each.elementwise("exp", ones(4), { out: part }), /out is a view of a tensor that/],
        [() => each.tensor({ data: view, shape: [8] }), /has been disposed/],
      ]);
    }
    own.elementwise("relu", ones(4), { out: heir.view().subarray(4) });
    assert.deepEqual(heir.view(), Float32Array.of(0, 0, 0, 0, 1, 1, 1, 1));
    own.dispose();
  });
}

test("a view as out is returned with its values, though the call grew the memory", async () => {
  const own = await load({ threads: 1 });
  for (const [count, wrap] of [
    [MIB, (data) => data],
    [4 * MIB, (data) => ({ data, shape: [1] })],
  ]) {
    const tensor = own.zeros([1]);
    const view = tensor.view();
    const result = own.rowwise("sum", ones(count), { out: wrap(view) });
    assert.equal(view.length, 0);
    assert.deepEqual(result, wrap(Float32Array.of(count)));
    tensor.dispose();
    assert.throws(() => own.hash(result), /has been disposed/);
  }
});

test("a cache's unused room is not copied", () => {
  const [keys, room, size] = [5, MIB / 8, 4];
  const cache = new Float32Array(2 * 2 * room * size);
  const used = random([2, 2, keys, size], 1);
  for (const [blocks, shapeFor, heads] of [
    [4, (positions) => [2, 2, positions, size], undefined],
    [2, (positions) => [2, positions, 2 * size], 2],
  ]) {
    const step = used.data.length / blocks;
    for (let i = 0; i < blocks; i++) {
      cache.set(used.data.subarray(i * step, (i + 1) * step), (i * cache.length) / blocks);
    }
    const few = { data: used.data, shape: shapeFor(keys) };
    const all = { data: cache, shape: shapeFor(room) };
    const expected = sb.attention(few, few, few, { heads }).data;
    assertSameBits(sb.attention(few, all, all, { heads, keys }).data, expected);
  }
});

test("an option that is undefined is no option at all", () => {
  assert.deepEqual(sb.elementwise("relu", ones(1), { y: undefined }).data, ones(1));
  assert.throws(() => sb.elementwise("relu", ones(1), { y: ones(1) }), /unknown option y/);
});

test("another library's transposed array is not read as a dense one", () => {
  const array = (stride) => ({ data: ones(6), shape: [2, 3], stride });
  assert.deepEqual([...sb.rowwise("sum", array([3, 1])).data], [3, 3]);
  assertRefused("RangeError", [[() => sb.rowwise("sum", array([1, 2])), /strides \[1, 2\]/]]);
});

test("advice gives the values that were meant", () => {
  const q = random([1, 1, 1, 1], 1);
  assertRefused("TypeError", [
    [() => sb.attention(q, q, q, { bias: Uint8Array.of(1) }), /a Uint8Array as mask/],
    [() => sb.attention(q, q, q, { bias: [true] }), /a Uint8Array as mask/],
    [() => sb.attention(q, q, q, { mask: ones(1) }), /go in bias/],
    [() => sb.tensor(Uint16Array.of(0x3c00)), /widen\(\)/],
    [() => sb.tensor(BigInt64Array.of(1n)), /from\(values, Number\)/],
    [() => sb.tensor([[1, 2]]), /join its rows/],
  ]);
});
