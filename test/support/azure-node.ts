import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { DriverRequest } from '../../src/drivers/driver.js';
import { type HostState, openSimulator } from '../../src/simulator/index.js';

/** A simulated node that lasts as long as the test. `trips` lists what it was asked through PowerShell. */
export async function azureNode(host: HostState = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'wincsi-azure-'));
  writeFileSync(join(dir, 'host.json'), JSON.stringify(host));
  const trips: string[] = [];
  const machine = await openSimulator(dir, { observer: { ran: (steps) => trips.push(steps.join('|')) } });
  onTestFinished(async () => {
    await machine.close();
    rmSync(dir, { recursive: true, force: true });
  });
  return { machine, trips };
}

export const driverRequest = (more: Partial<DriverRequest>): DriverRequest => ({
  volumeId: 'volume',
  accessMode: 'SINGLE_NODE_WRITER',
  fsType: '',
  mountFlags: [],
  attributes: {},
  publishContext: {},
  secrets: {},
  inline: false,
  ...more,
});
