import type { Machine } from '../../machine/machine.js';
import type { Check } from '../check.js';

export interface ContractScene {
  machine: Machine;
  /** A path in an empty folder that is this check's alone. */
  at: (...names: string[]) => string;
  /** A named pipe that nobody else uses. */
  pipe: string;
}

export type Clause = Check<ContractScene>;
