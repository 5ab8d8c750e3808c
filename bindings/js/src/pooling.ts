import { checkFlag, checkOp, checkOptions, checkSize } from "./checks.js";
import type { Heap } from "./heap.js";
import { describe, describeOptional, type Output, type OutputOptions } from "./operand.js";
import { POOLING } from "./operations.js";
import { expectRank } from "./shapes.js";
import { produce, stage } from "./staging.js";
import type { PerAxis, WindowOptions } from "./windows.js";
import { channelsFirst, inLayout, layouts, perAxis, steps, WINDOW_OPTIONS } from "./windows.js";

export interface PoolingOptions<O extends Output | undefined = Output>
  extends WindowOptions,
    OutputOptions<O> {
  kernel: PerAxis;
  /** Lets a last window overhang, if it starts before the input ends. */
  ceilMode?: boolean;
}

export function pooling(
  heap: Heap,
  op: unknown,
  input: unknown,
  options: PoolingOptions<Output | undefined>,
): Output {
  checkOptions(options, ["kernel", ...WINDOW_OPTIONS, "ceilMode", "out"]);
  const x = describe(heap, "x", input);
  const out = describeOptional(heap, "out", options.out);
  expectRank("x", x.shape, 3, 5);
  const layout = layouts(options);
  const [batch, channels, ...size] = channelsFirst(x.shape, layout.x_layout);
  const rank = size.length;
  const kernel = perAxis("kernel", options.kernel, rank);
  const geometry = {
    op: checkOp("op", op, POOLING).number,
    rank,
    planes: checkSize("the number of planes in x", batch * channels),
    channels,
    ...layout,
    input: size,
    kernel,
    ...steps(options, rank, kernel),
    ceil_mode: checkFlag("ceilMode", options.ceilMode),
  };
  const output = heap.receive(rank, (pointer) =>
    heap.c.samebits_pooling_output_shape(heap.struct("pooling_desc", geometry), pointer),
  );
  const shape = inLayout([batch, channels, ...output], layout.out_layout);
  return produce(heap, x, out, shape, (pointer) =>
    heap.run("pooling", { ...geometry, x: stage(heap, x), out: pointer }),
  );
}
