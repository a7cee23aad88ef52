import { mkdtempSync, rmSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { openSimulator } from '../../src/simulator/index.js';

/** Long enough for a loaded machine. */
export const PATIENTLY = { timeout: 30_000, interval: 20 };

/** The sample node, for one test. */
export async function sampleNode() {
  // Not the system's temporary folder, whose name can be too long for a socket's path.
  const dir = mkdtempSync('/tmp/wincsi-');
  const machine = await openSimulator(dir);
  onTestFinished(async () => {
    await machine.close();
    rmSync(dir, { recursive: true, force: true });
  });
  return { dir, machine };
}
