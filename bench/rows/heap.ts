// Whether anything is left of a life cycle: each has a new volume id and a new pod.
import { setTimeout as sleep } from 'node:timers/promises';
import type { DriverKind } from '../../src/drivers/kinds.js';
import { MiB } from '../../src/util/quantity.js';
import { ratioRow, type Row } from '../figures.js';
import { BenchNode } from '../node.js';
import type { Plan } from '../plan.js';
import { openFiles } from '../proc.js';
import { Server } from '../server.js';
import { hostWith, times, volumeOf } from '../volumes.js';

type Batch = [DriverKind, number][];

const smb = (count: number): Batch => times(count, (index) => ['smb', 10 * index]);
const SHARES: Batch = [...smb(9), ['azure-file', 0]];
const EVERY_DRIVER: Batch = [...smb(6), ['azure-file', 0], ['azure-disk', 0], ['iscsi', 0], ['vhdx', 0]];
/** A disk takes the simulator ten times as long as a share, so only every tenth batch has them. */
const batchAfter = (cycles: number): Batch => (cycles % 100 === 0 ? EVERY_DRIVER : SHARES);
const READINGS = 5;
/** For the last connections to close. */
const SETTLE_MS = 100;

export async function heapRows(plan: Plan): Promise<Row[]> {
  const { earlyCycles, lateCycles } = plan.sizes;
  const node = await BenchNode.open(hostWith({ 'azure-file': 1, 'azure-disk': 1, iscsi: 1 }), 90);
  const server = await Server.start(plan, node, { exposeGc: true });
  let done = 0;

  async function readAfter(cycles: number) {
    for (; done < cycles; done += SHARES.length)
      await server.during(Promise.all(batchAfter(done).map(([kind, index]) => node.lifeCycle(volumeOf(kind, index)))));
    const readings = { heapMiB: [] as number[], handles: [] as number[] };
    while (readings.handles.length < READINGS) {
      await sleep(SETTLE_MS);
      const { heapBytes, resources } = await server.read();
      readings.heapMiB.push(heapBytes / MiB);
      readings.handles.push(openFiles(server.pid) + resources);
    }
    return readings;
  }

  const [early, late] = [await readAfter(earlyCycles), await readAfter(lateCycles)];
  await server.expectVolumes(0);
  await server.stop();
  const after = `after ${lateCycles} / ${earlyCycles} life cycles`;
  return [
    ratioRow(`Heap ${after}`, late.heapMiB, early.heapMiB, 'MiB', { atMost: 1.1 }),
    ratioRow(`Open handles ${after}`, late.handles, early.handles, '', { atMost: 1 }),
  ];
}
