/// <reference lib="esnext.disposable" preserve="true" />
// The entry point "samebits/onnx".

import { checkFlag, checkOptions, typeName } from "./checks.js";
import { type Fields, type Heap, hex } from "./heap.js";
import { readBytes, siblingsOf } from "./host.js";
import { type LoadOptions, openHeap } from "./load.js";
import {
  type Feed,
  type Port,
  readPort,
  readTensor,
  type Tensor,
  tensorFields,
} from "./onnx-tensors.js";

export type { Feed, Port, TensorData, TensorType } from "./onnx-tensors.js";
export { Tensor } from "./onnx-tensors.js";

/** Bytes, or where to find them: a path in Node, and an address in a browser. */
export type Source = Uint8Array | ArrayBuffer | string | URL;

export interface SessionOptions extends LoadOptions {
  /** The files that the model refers to, by name. In Node, those beside the model whose names
   * begin with its own are found without this. */
  externalData?: Record<string, Source>;
  /** Runs each node by itself. The bits are the same. */
  unoptimized?: boolean;
  /** DynamicQuantizeLinear takes a range for each row. This leaves the standard. */
  quantizeByRow?: boolean;
}

export interface RunOptions {
  /** The names of the outputs that are wanted. Default: all. */
  outputs?: readonly string[];
  /** For random operators. Default: 0. */
  seed?: number | bigint;
}

function isLocation(source: Source): source is string | URL {
  return typeof source === "string" || source instanceof URL;
}

async function contentsOf(heap: Heap, name: string, source: Source): Promise<() => Fields> {
  const given = isLocation(source) ? await readBytes(source) : source;
  const kind = typeName(given);
  if (kind !== "Uint8Array" && kind !== "ArrayBuffer") {
    throw new TypeError(`${name} must be a Uint8Array, an ArrayBuffer or a location, not ${kind}`);
  }
  const bytes =
    kind === "Uint8Array" ? (given as Uint8Array) : new Uint8Array(given as ArrayBuffer);
  return () => ({ data: heap.temporaryBytes(bytes, name), bytes: bytes.length });
}

async function loadModel(heap: Heap, source: Source, options: SessionOptions): Promise<number> {
  const model = await contentsOf(heap, "the model", source);
  const sources = {
    ...(isLocation(source) && (await siblingsOf(source))),
    ...options.externalData,
  };
  const files = await Promise.all(
    Object.entries(sources).map(
      async ([name, file]) => [name, await contentsOf(heap, name, file)] as const,
    ),
  );
  return heap.scope(() => {
    const listed = files.map(([name, file]) => ({ name: heap.temporaryText(name), ...file() }));
    const desc = heap.struct("onnx_load_desc", {
      size: heap.constant("onnx_load_desc"),
      ...model(),
      files: heap.structs("onnx_file", listed),
      file_count: listed.length,
      context: heap.context,
      unoptimized: checkFlag("unoptimized", options.unoptimized),
      quantize_by_row: checkFlag("quantizeByRow", options.quantizeByRow),
    });
    const result = heap.temporary(Uint32Array.BYTES_PER_ELEMENT, "the model's address");
    heap.check(heap.c.samebits_onnx_load(desc, result), "samebits_onnx_message");
    return heap.words(result, 1)[0];
  });
}

function seedWords(seed: unknown): number[] {
  const whole = Number.isSafeInteger(seed) ? BigInt(seed as number) : seed;
  if (typeof whole !== "bigint" || BigInt.asUintN(64, whole) !== whole) {
    throw new RangeError(`seed is ${seed}; it must be a whole number from 0 to 2 ** 64 - 1`);
  }
  return [Number(whole & 0xffffffffn), Number(whole >> 32n)];
}

/** A model, in a linear memory of its own. Inputs are copied in, and outputs are copied out. */
export class InferenceSession {
  readonly #heap: Heap;
  readonly #model: number;
  readonly inputMetadata: readonly Port[];
  readonly outputMetadata: readonly Port[];
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  /** The kernels in use. */
  readonly isa: string;
  /** The caller, and the workers that started. */
  readonly threads: number;

  private constructor(heap: Heap, model: number) {
    this.#heap = heap;
    this.#model = model;
    this.inputMetadata = this.#ports(heap.c.samebits_onnx_input);
    this.outputMetadata = this.#ports(heap.c.samebits_onnx_output);
    this.inputNames = Object.freeze(this.inputMetadata.map(({ name }) => name));
    this.outputNames = Object.freeze(this.outputMetadata.map(({ name }) => name));
    this.isa = heap.text(heap.c.samebits_context_isa(heap.context));
    this.threads = heap.c.samebits_context_threads(heap.context);
  }

  static async create(source: Source, options: SessionOptions = {}): Promise<InferenceSession> {
    const heap = await openHeap(options, ["externalData", "unoptimized", "quantizeByRow"], true);
    try {
      return new InferenceSession(heap, await loadModel(heap, source, options));
    } catch (error) {
      heap.close();
      throw error;
    }
  }

  #ports(portAt: (model: number, index: number) => number): Port[] {
    const ports: Port[] = [];
    while (portAt(this.#model, ports.length)) {
      ports.push(readPort(this.#heap, portAt(this.#model, ports.length) >>> 0));
    }
    return ports;
  }

  /** The outputs, by name. The call is synchronous. */
  run(feeds: Record<string, Feed>, options: RunOptions = {}): Record<string, Tensor> {
    checkOptions(options, ["outputs", "seed"]);
    const heap = this.#heap;
    const names = options.outputs ?? this.outputNames;
    if (typeName(feeds) !== "Object" || !Array.isArray(names)) {
      throw new TypeError("feeds must be an object of tensors, and outputs an array of names");
    }
    return heap.scope(() => {
      const inputs = Object.entries(feeds).map(([name, feed]) => tensorFields(heap, name, feed));
      const blanks = names.map((name) => ({ name: heap.temporaryText(name) }));
      const outputs = heap.structs("onnx_tensor", blanks);
      const desc = heap.struct("onnx_run_desc", {
        size: heap.constant("onnx_run_desc"),
        inputs: heap.structs("onnx_tensor", inputs),
        input_count: inputs.length,
        outputs,
        output_count: blanks.length,
        seed: seedWords(options.seed ?? 0),
      });
      heap.check(heap.c.samebits_onnx_run(this.#model, desc), "samebits_onnx_message");
      const results = names.map((_, index) => outputs + index * heap.constant("onnx_tensor"));
      try {
        return Object.fromEntries(names.map((name, i) => [name, readTensor(heap, results[i])]));
      } finally {
        for (const result of results) {
          heap.c.samebits_onnx_free(heap.field(result, "onnx_tensor.data")[0]);
        }
      }
    });
  }

  /** What `samebits run` prints for such an output: 16 hexadecimal digits. */
  hash(tensor: Feed): string {
    const heap = this.#heap;
    return heap.scope(() => {
      const staged = heap.struct("onnx_tensor", tensorFields(heap, "the tensor", tensor));
      return hex(BigInt(heap.c.samebits_onnx_hash(staged)));
    });
  }

  /** Ends the workers, and leaves the memory to the garbage collector. Outputs stay valid. */
  dispose(): void {
    this.#heap.close();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}
