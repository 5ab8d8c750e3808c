// One instance's linear memory, as C sees it: blocks, strings, structs and statuses.

import type { Exports } from "./module.js";
import { Views } from "./views.js";

const CACHE_LINE = 64;
const WORD = 4;
const INVALID_ARGUMENT = 1;
const OUT_OF_MEMORY = 3;

/** Sizes, pointers and floats' bits, by the names in samebits.h. module/fields.c lists them. */
export type Fields = Record<string, number | readonly number[]>;

interface Instance {
  exports: Exports;
  memory: WebAssembly.Memory;
}

export function hex(hash: bigint): string {
  return BigInt.asUintN(64, hash).toString(16).padStart(16, "0");
}

/** Workers would keep the memory of an instance that was dropped and never disposed. */
const forgotten = new FinalizationRegistry((exports: Exports) => exports.sb_team_dismiss());

/** Only the collector can free linear memory, and it hardly counts that memory's size. It does
 * count a buffer's, which costs nothing while it is untouched. */
function promptCollection(bytes: number): void {
  try {
    new ArrayBuffer(bytes);
  } catch {
    // An engine collects before it refuses, which serves as well.
  }
}

export class Heap {
  #instance: Instance | undefined;
  readonly #layout = new Map<string, number>();
  #temporaries: number[] = [];
  readonly views = new Views();
  context = 0;

  constructor(exports: Exports, memory: WebAssembly.Memory) {
    this.#instance = { exports, memory };
    forgotten.register(this, exports, this);
    for (let entry = exports.sb_layout(); this.words(entry, 1)[0]; entry += 2 * WORD) {
      const [name, value] = this.words(entry, 2);
      this.#layout.set(this.text(name), value);
    }
  }

  get #live(): Instance {
    if (!this.#instance) throw new TypeError("the samebits instance has been disposed");
    return this.#instance;
  }

  get c(): Exports {
    return this.#live.exports;
  }

  get memory(): WebAssembly.Memory {
    return this.#live.memory;
  }

  get closed(): boolean {
    return !this.#instance;
  }

  /** Ends the workers. Leaves the memory to the collector, however long the caller keeps tensors. */
  close(): void {
    if (this.closed) return;
    const bytes = this.memory.buffer.byteLength;
    this.c.sb_team_dismiss();
    this.#instance = undefined;
    forgotten.unregister(this);
    promptCollection(bytes);
  }

  // An allocation can grow the memory and so end every view. None is kept.
  words(pointer: number, count: number): Uint32Array {
    return new Uint32Array(this.memory.buffer, pointer, count);
  }

  floats(pointer: number, count: number): Float32Array {
    return new Float32Array(this.memory.buffer, pointer, count);
  }

  text(pointer: number): string {
    const bytes = new Uint8Array(this.memory.buffer, pointer >>> 0);
    return new TextDecoder().decode(bytes.slice(0, bytes.indexOf(0)));
  }

  allocate(bytes: number, purpose: string): number {
    const whole = (Math.floor(bytes / CACHE_LINE) + 1) * CACHE_LINE;
    const pointer = whole < 2 ** 31 ? this.c.aligned_alloc(CACHE_LINE, whole) >>> 0 : 0;
    if (!pointer) throw new RangeError(`out of memory: ${purpose} needs ${bytes} bytes`);
    return pointer;
  }

  /** Runs `body`, then frees the temporaries that it made. */
  scope<T>(body: () => T): T {
    const outer = this.#temporaries;
    this.#temporaries = [];
    try {
      return body();
    } finally {
      for (const pointer of this.#temporaries) this.c.free(pointer);
      this.#temporaries = outer;
    }
  }

  temporary(bytes: number, purpose: string): number {
    const pointer = this.allocate(bytes, purpose);
    this.#temporaries.push(pointer);
    return pointer;
  }

  temporaryBytes(bytes: Uint8Array, purpose: string): number {
    const pointer = this.temporary(bytes.length, purpose);
    new Uint8Array(this.memory.buffer, pointer).set(bytes);
    return pointer;
  }

  temporaryText(text: string): number {
    return this.temporaryBytes(new TextEncoder().encode(`${text}\0`), "a name");
  }

  /** A temporary samebits_`type`, zero but for `fields`. */
  struct(type: string, fields: Fields): number {
    return this.structs(type, [fields]);
  }

  /** An array of them. */
  structs(type: string, items: readonly Fields[]): number {
    const bytes = this.constant(type);
    const pointer = this.temporary(bytes * items.length, type);
    items.forEach((fields, item) => {
      const words = this.words(pointer + item * bytes, bytes / WORD).fill(0);
      for (const [name, value] of Object.entries(fields)) {
        const index = this.constant(`${type}.${name}`) / WORD;
        if (typeof value === "number") words[index] = value;
        else words.set(value, index);
      }
    });
    return pointer;
  }

  /** The first words of a field, such as "tensor.shape", of the struct at `pointer`. */
  field(pointer: number, name: string, count = 1): number[] {
    return Array.from(this.words(pointer + this.constant(name), count));
  }

  /** Calls samebits_`operation` with its descriptor, and returns the status. */
  run(operation: string, fields: Fields): number {
    return this.c[`samebits_${operation}`](this.context, this.struct(`${operation}_desc`, fields));
  }

  /** The `count` words that a C function writes through its last argument. */
  receive(count: number, call: (pointer: number) => number): number[] {
    const pointer = this.temporary(count * WORD, "a result");
    this.check(call(pointer));
    return Array.from(this.words(pointer, count));
  }

  check(status: number, message: `samebits_${string}` = "samebits_status_message"): void {
    if (status === 0) return;
    const Kind = status === INVALID_ARGUMENT || status === OUT_OF_MEMORY ? RangeError : Error;
    throw new Kind(this.text(this.c[message](status)));
  }

  /** An entry of module/fields.c. */
  constant(name: string): number {
    const value = this.#layout.get(name);
    if (value === undefined) throw new Error(`${name} is not in samebits.h`);
    return value;
  }
}
