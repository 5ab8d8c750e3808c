// All that differs between Node and a browser.

interface NodePort {
  once(event: string, listener: (value: never) => void): void;
  postMessage(value: unknown): void;
}

interface NodeProcess {
  getBuiltinModule(name: "fs/promises"): {
    readFile(path: URL | string): Promise<BufferSource>;
    readdir(path: string): Promise<string[]>;
  };
  getBuiltinModule(name: "path"): { parse(path: string): { dir: string; base: string } };
  getBuiltinModule(name: "url"): { fileURLToPath(url: URL): string };
  getBuiltinModule(name: "os"): { availableParallelism(): number };
  getBuiltinModule(name: "worker_threads"): {
    Worker: new (url: URL, options: object) => NodePort & { unref(): void };
    parentPort: NodePort;
  };
}

// Reaching Node's modules without `import` keeps them away from bundlers.
const { process } = globalThis as { process?: NodeProcess };
const node = process?.getBuiltinModule && process;

export function usableCores(): number {
  return node ? node.getBuiltinModule("os").availableParallelism() : navigator.hardwareConcurrency;
}

export function canShareMemory(): boolean {
  return Boolean(node || globalThis.crossOriginIsolated);
}

export async function readBytes(url: URL | string): Promise<BufferSource> {
  if (node) return node.getBuiltinModule("fs/promises").readFile(url);
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot fetch ${url}: status ${response.status}`);
  return response.arrayBuffer();
}

/** The paths of the files beside this one whose names go on from its own. None in a browser. */
export async function siblingsOf(file: URL | string): Promise<Record<string, string>> {
  if (!node) return {};
  const path = typeof file === "string" ? file : node.getBuiltinModule("url").fileURLToPath(file);
  const { dir, base } = node.getBuiltinModule("path").parse(path);
  const names = await node.getBuiltinModule("fs/promises").readdir(dir || ".");
  const longer = names.filter((name) => name.startsWith(base) && name !== base);
  return Object.fromEntries(longer.map((name) => [name, path + name.slice(base.length)]));
}

/** Starts worker.js, sends it `greeting`, and waits for its answer. */
export function startWorker(greeting: unknown): Promise<void> {
  return new Promise((resolve, reject) => {
    if (node) {
      const { Worker: NodeWorker } = node.getBuiltinModule("worker_threads");
      // Some of the script's flags, such as --input-type, would stop a worker from starting.
      const worker = new NodeWorker(new URL("./worker.js", import.meta.url), { execArgv: [] });
      worker.once("error", reject);
      worker.once("message", () => {
        worker.unref();
        resolve();
      });
      worker.postMessage(greeting);
    } else {
      const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
      worker.onerror = reject;
      worker.onmessage = () => resolve();
      worker.postMessage(greeting);
    }
  });
}

/** The other end of startWorker. The worker ends when `live` does. */
export function onGreeting<T>(live: (greeting: T, answer: () => void) => Promise<void>): void {
  if (node) {
    const port = node.getBuiltinModule("worker_threads").parentPort;
    port.once("message", (greeting: T) => live(greeting, () => port.postMessage(null)));
  } else {
    self.onmessage = (event: MessageEvent<T>) => {
      live(event.data, () => self.postMessage(null)).then(() => self.close(), reportError);
    };
  }
}
