import { fileChecks } from './files.js';
import { machineChecks } from './machine.js';
import { socketChecks } from './sockets.js';

/** Each runs under node.exe, and is given an empty folder. */
export type Checks = Record<string, (folder: string) => Promise<void>>;

export const checks: Checks = { ...fileChecks, ...machineChecks, ...socketChecks };
