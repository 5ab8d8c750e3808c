// Which arrays view a tensor, and whether that tensor still lives. Its memory may have gone to
// another one since, and an ArrayBuffer cannot tell.

/** A tensor's bytes in linear memory. */
export interface Block {
  start: number;
  end: number;
}

/** The living tensors that have been viewed, for each buffer that a view has given away. Shared
 * memory has a new buffer each time that it grows, and the old ones go on working. */
const blocksIn = new WeakMap<ArrayBufferLike, Set<Block>>();
const owners = new WeakMap<ArrayBufferView, Block>();

const OWNED_SUBARRAY = {
  value(this: Float32Array, begin?: number, end?: number): Float32Array {
    return ownedLike(this, Float32Array.prototype.subarray.call(this, begin, end));
  },
  writable: true,
  configurable: true,
};

function owned(view: Float32Array, block: Block): Float32Array {
  owners.set(view, block);
  return Object.defineProperty(view, "subarray", OWNED_SUBARRAY);
}

/** `view` then lives as long as `original` does. */
export function ownedLike(original: Float32Array, view: Float32Array): Float32Array {
  const block = owners.get(original);
  return block ? owned(view, block) : view;
}

/** Those of one linear memory. */
export class Views {
  readonly #living = new Set<Block>();

  /** Notes that the caller is to have the view, and so its buffer. */
  expose(view: Float32Array): Float32Array {
    blocksIn.set(view.buffer, this.#living);
    return view;
  }

  open(block: Block, view: Float32Array): Float32Array {
    this.#living.add(block);
    return owned(this.expose(view), block);
  }

  close(block: Block): void {
    this.#living.delete(block);
  }
}

/** An array that was made from a view's buffer is known only by where it lies. */
function isAlive(data: ArrayBufferView): boolean {
  const living = blocksIn.get(data.buffer);
  if (!living || !data.byteLength) return true;
  const owner = owners.get(data);
  if (owner) return living.has(owner);
  const last = data.byteOffset + data.byteLength;
  return [...living].some(({ start, end }) => start <= data.byteOffset && last <= end);
}

/** Every array that a call reads or writes passes through here. */
export function checkUsable<T extends ArrayBufferView & { at(index: number): unknown }>(
  name: string,
  data: T,
): T {
  try {
    // A detached array would pass for an empty one. Only using it tells them apart everywhere.
    data.at(0);
  } catch (cause) {
    throw new TypeError(`${name} is detached; if it came from view(), call view() again`, {
      cause,
    });
  }
  if (!isAlive(data)) throw new TypeError(`${name} is a view of a tensor that has been disposed`);
  return data;
}
