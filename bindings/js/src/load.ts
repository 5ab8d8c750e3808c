import { checkOptions, checkSize, typeName } from "./checks.js";
import { Heap } from "./heap.js";
import { canShareMemory, startWorker, usableCores } from "./host.js";
import { compile, hasRelaxedSimd, instantiate } from "./module.js";
import type { Greeting } from "./worker.js";

const PAGE = 65536;
/** The module's INITIAL_MEMORY and STACK_SIZE. */
const LEAST_MEMORY = 2 ** 20;
const STACK_BYTES = 2 ** 18;
/** Keeps the workers' stacks to an eighth of maxMemory. */
const MEMORY_PER_WORKER = 8 * STACK_BYTES;
const MOST_MEMORY = 2 ** 32;
const MOST_THREADS = 1024;
/** Each worker is a JavaScript engine of its own, with megabytes to its name. */
const MOST_THREADS_BY_DEFAULT = 8;

export interface LoadOptions {
  /** The most to use, the caller included. Default: the machine's cores, up to 8. */
  threads?: number;
  /** "wasm_relaxed", "wasm_simd128" or "scalar". Default: the fastest that gives the right bits. */
  isa?: string;
  /** The bytes that linear memory may grow to. Default: as much of 4 GiB as the engine allows. */
  maxMemory?: number;
}

/** Returns how many started. The others cost speed, and no bits. */
async function startWorkers(
  heap: Heap,
  module: WebAssembly.Module,
  count: number,
): Promise<number> {
  const stacks = heap.allocate(count * STACK_BYTES, "the workers' stacks");
  const starts = Array.from({ length: count }, (_, index) => {
    const stackTop = stacks + (index + 1) * STACK_BYTES;
    return startWorker({ module, memory: heap.memory, stackTop } satisfies Greeting);
  });
  return (await Promise.allSettled(starts)).filter(({ status }) => status === "fulfilled").length;
}

/** Shared memory cannot move, so the engine reserves all of it now. A phone may refuse that much. */
function reserve(bytes: number, least: number, shared: boolean): [WebAssembly.Memory, number] {
  try {
    const limits = { initial: LEAST_MEMORY / PAGE, maximum: Math.floor(bytes / PAGE), shared };
    return [new WebAssembly.Memory(limits), bytes];
  } catch (error) {
    if (bytes <= least) throw error;
    return reserve(bytes / 2, least, shared);
  }
}

function createContext(heap: Heap, threads: number, isa: string | undefined): number {
  const options = heap.struct("context_options", {
    threads,
    isa: isa === undefined ? 0 : heap.temporaryText(isa),
    parallel_for: heap.c.sb_team_parallel_for(),
  });
  return heap.receive(1, (context) => heap.c.samebits_context_create(options, context))[0];
}

/** An engine may have relaxed SIMD and not fuse, which leaves the small relaxed module no ISA. */
async function usableModule(full: boolean, shared: boolean): Promise<WebAssembly.Module> {
  const relaxed = hasRelaxedSimd();
  const module = await compile(relaxed, full, shared);
  if (full || !relaxed) return module;
  const trial = await instantiate(module, reserve(LEAST_MEMORY, LEAST_MEMORY, shared)[0]);
  trial._initialize();
  return trial.samebits_isa_name(0) ? module : compile(false, full, shared);
}

/** A new instance of a module, with its memory, workers and context. */
export async function openHeap(
  options: LoadOptions,
  otherOptions: readonly string[],
  full: boolean,
): Promise<Heap> {
  checkOptions(options, ["threads", "isa", "maxMemory", ...otherOptions]);
  const wanted = options.threads ?? Math.min(usableCores(), MOST_THREADS_BY_DEFAULT);
  const isa = options.isa ?? undefined;
  const maxMemory = options.maxMemory ?? MOST_MEMORY;
  checkSize("threads", wanted, 1, MOST_THREADS);
  checkSize("maxMemory", maxMemory, LEAST_MEMORY, MOST_MEMORY);
  if (isa !== undefined && typeof isa !== "string") {
    throw new TypeError(`isa must be a string, not ${typeName(isa)}`);
  }

  const shared = wanted > 1 && maxMemory >= MEMORY_PER_WORKER && canShareMemory();
  const module = await usableModule(full || isa !== undefined, shared);
  const [memory, bytes] = reserve(maxMemory, options.maxMemory ?? LEAST_MEMORY, shared);
  const threads = Math.min(wanted, 1 + Math.floor(bytes / MEMORY_PER_WORKER));
  const c = await instantiate(module, memory);
  c._initialize();
  const heap = new Heap(c, memory);
  const workers = shared ? await startWorkers(heap, module, threads - 1) : 0;
  try {
    heap.context = heap.scope(() => createContext(heap, 1 + workers, isa));
  } catch (error) {
    heap.close();
    throw error;
  }
  return heap;
}
