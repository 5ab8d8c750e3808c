import { checkFlag, checkOptions, checkSize } from "./checks.js";
import { describeIfHalves, stageHalves } from "./halves.js";
import type { Heap } from "./heap.js";
import { describe } from "./operand.js";
import { Weights } from "./resident.js";
import { expectRank } from "./shapes.js";
import { stage } from "./staging.js";

export interface PackOptions {
  groups?: number;
  /** For the weights of a transposed convolution. */
  transposed?: boolean;
}

export function pack(heap: Heap, weights: unknown, options: PackOptions): Weights {
  checkOptions(options, ["groups", "transposed"]);
  const halves = describeIfHalves(heap, "w", weights);
  const source = halves ?? describe(heap, "w", weights);
  const transposed = checkFlag("transposed", options.transposed);
  expectRank("w", source.shape, transposed ? 3 : 2, halves ? 2 : 5);
  const [rows, columns, ...kernel] = source.shape;
  const rank = kernel.length;
  const groups = checkSize("groups", options.groups ?? 1, 1, rank ? undefined : 1);
  const all = checkSize(
    `the number of ${transposed ? "output" : "input"} channels`,
    columns * groups,
  );
  const [in_channels, out_channels] = transposed ? [rows, all] : [all, rows];
  const w = halves ? stageHalves(heap, halves) : { w: stage(heap, source) };
  const desc = rank
    ? heap.struct("conv_desc", {
        rank,
        in_channels,
        out_channels,
        groups,
        kernel,
        transposed,
        ...w,
      })
    : heap.struct("matmul_desc", { n: rows, k: columns, ...w });
  const packer = rank ? heap.c.samebits_conv_pack : heap.c.samebits_matmul_pack;
  const [packed] = heap.receive(1, (pointer) => packer(heap.context, desc, pointer));
  return new Weights(heap, packed, source.shape, groups, Boolean(transposed));
}
