import { checkOp, checkOptions } from "./checks.js";
import type { Fields, Heap } from "./heap.js";
import type { Input, Output, OutputOptions } from "./operand.js";
import { describe, describeOptional } from "./operand.js";
import { BINARY, UNARY } from "./operations.js";
import { countOf, type Shape, show, widened } from "./shapes.js";
import { produce, stage } from "./staging.js";

export interface ElementwiseOptions<O extends Output | undefined = Output>
  extends OutputOptions<O> {
  /** The second operand. It has x's shape, or repeats along x's first axes or its last ones. */
  y?: Input | null;
}

const ELEMENTWISE = { ...UNARY, ...BINARY };

/** Cuts the axes into rows and columns, so that y has all of each or just one. */
function asMatrices(x: Shape, y: Shape): Fields {
  const wide = widened(y, x.length);
  const fits = (start: number, end?: number): boolean => {
    const part = wide.slice(start, end);
    return part.every((size) => size === 1) || part.every((size, i) => size === x[start + i]);
  };
  for (let cut = 0; cut <= x.length && y.length <= x.length; cut++) {
    if (fits(0, cut) && fits(cut)) {
      const halves = (shape: Shape): Shape => [shape.slice(0, cut), shape.slice(cut)].map(countOf);
      const [rows, columns] = halves(x);
      return { rows, columns, y_shape: halves(wide) };
    }
  }
  const rule = "y may repeat only along x's first axes or its last ones";
  throw new RangeError(`x has shape ${show(x)} and y has shape ${show(y)}: ${rule}`);
}

export function elementwise(
  heap: Heap,
  name: string,
  input: unknown,
  options: ElementwiseOptions<Output | undefined>,
): Output {
  const op = checkOp("op", name, ELEMENTWISE).number;
  const binary = Object.hasOwn(BINARY, name);
  checkOptions(options, binary ? ["y", "out"] : ["out"]);
  const x = describe(heap, "x", input);
  const y = binary ? describe(heap, "y", options.y) : undefined;
  const out = describeOptional(heap, "out", options.out);
  const sizes = asMatrices(x.shape, (y ?? x).shape);
  return produce(heap, x, out, x.shape, (pointer) =>
    heap.run("elementwise", { op, ...sizes, x: stage(heap, x), y: stage(heap, y), out: pointer }),
  );
}
