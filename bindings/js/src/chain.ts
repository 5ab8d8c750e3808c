// The table of steps that the op "chain" takes as its first input.

import { checkOp } from "./checks.js";
import type { HostTensor } from "./operand.js";
import { BINARY, PARAMETRIC, UNARY } from "./operations.js";

const OPS = { ...UNARY, ...BINARY, ...PARAMETRIC };
const COLUMNS = 6;

/** x and y are an input's position, or -n for the result of n steps before. */
export type Step = readonly [
  op: keyof typeof OPS,
  x: number,
  y?: number,
  alpha?: number,
  beta?: number,
  gamma?: number,
];

export function chainSteps(...steps: Step[]): HostTensor {
  const data = new Float32Array(steps.length * COLUMNS);
  steps.forEach(([op, ...rest], row) => {
    if (
      rest.length < 1 ||
      rest.length >= COLUMNS ||
      rest.some((each) => typeof each !== "number")
    ) {
      throw new TypeError(`step ${row} must be an op and then 1 to 5 numbers`);
    }
    data.set(
      [checkOp(`the op of step ${row}`, op, OPS).number, ...(rest as number[])],
      row * COLUMNS,
    );
  });
  return { data, shape: [steps.length, COLUMNS] };
}
