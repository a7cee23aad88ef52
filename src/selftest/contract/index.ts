import { DEVICE_CLAUSES } from './devices.js';
import { FILE_CLAUSES } from './files.js';
import { POWERSHELL_CLAUSES } from './powershell.js';
import type { Clause } from './scene.js';
import { SOCKET_CLAUSES } from './sockets.js';

export type { Clause, ContractScene } from './scene.js';

/** What every Machine does. Each clause stands alone; its `needs` only spare a broken node the ones that must fail. */
export const MACHINE_CONTRACT: readonly Clause[] = [
  ...FILE_CLAUSES,
  ...SOCKET_CLAUSES,
  ...POWERSHELL_CLAUSES,
  ...DEVICE_CLAUSES,
];
