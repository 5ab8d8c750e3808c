// Chooses, compiles and instantiates one of the WebAssembly modules.

import { readBytes } from "./host.js";

type Functions = Record<`samebits_${string}` | `sb_${string}`, (...values: number[]) => number>;

/** A pointer above 2 GiB comes back negative, and needs `>>> 0`. */
export type Exports = Functions & {
  _initialize(): void;
  __stack_pointer: WebAssembly.Global;
  aligned_alloc(alignment: number, bytes: number): number;
  free(pointer: number): void;
};

const ENOSYS = 52;

/** (module (func (param v128) (result v128) (f32x4.relaxed_madd (local.get 0) ...))) */
const RELAXED_MADD = Uint8Array.from([
  0, 97, 115, 109, 1, 0, 0, 0, 1, 6, 1, 96, 1, 123, 1, 123, 3, 2, 1, 0, 10, 13, 1, 11, 0, 32, 0, 32,
  0, 32, 0, 253, 133, 2, 11,
]);

export function hasRelaxedSimd(): boolean {
  return WebAssembly.validate(RELAXED_MADD);
}

/** A small module has one ISA, and neither apply() nor the ONNX engine. A full one has those, and
 * every slower ISA too. Each URL is written out, because that is how bundlers find files. */
function locate(relaxed: boolean, full: boolean, shared: boolean): URL {
  return [
    new URL("./wasm_simd128.wasm", import.meta.url),
    new URL("./wasm_simd128_shared.wasm", import.meta.url),
    new URL("./wasm_simd128_full.wasm", import.meta.url),
    new URL("./wasm_simd128_full_shared.wasm", import.meta.url),
    new URL("./wasm_relaxed.wasm", import.meta.url),
    new URL("./wasm_relaxed_shared.wasm", import.meta.url),
    new URL("./wasm_relaxed_full.wasm", import.meta.url),
    new URL("./wasm_relaxed_full_shared.wasm", import.meta.url),
  ][4 * Number(relaxed) + 2 * Number(full) + Number(shared)];
}

export async function compile(
  relaxed: boolean,
  full: boolean,
  shared: boolean,
): Promise<WebAssembly.Module> {
  return WebAssembly.compile(await readBytes(locate(relaxed, full, shared)));
}

/** The C library's system calls serve files, the default context and its pool. None is used. */
function importsFor(module: WebAssembly.Module, memory: WebAssembly.Memory): WebAssembly.Imports {
  const names = WebAssembly.Module.imports(module).map(({ name }) => name);
  const failing = (error: number) => Object.fromEntries(names.map((name) => [name, () => error]));
  return {
    env: { ...failing(-ENOSYS), memory, emscripten_notify_memory_growth: () => {} },
    wasi_snapshot_preview1: failing(ENOSYS),
  };
}

export async function instantiate(
  module: WebAssembly.Module,
  memory: WebAssembly.Memory,
): Promise<Exports> {
  return (await WebAssembly.instantiate(module, importsFor(module, memory))).exports as Exports;
}
