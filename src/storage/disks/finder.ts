import { setTimeout as sleep } from 'node:timers/promises';
import type { DiskApi } from '../../host/disk/index.js';
import type { Disk } from '../../host/disk/model.js';
import { messageOf, Refusal } from '../../util/errors.js';
import type { Log } from '../../util/log.js';

const POLL_MS = 1000;
/** How long a rescan that several stages shared also serves the stragglers of that burst. */
const BURST_MS = 2000;

export interface Search {
  /** For messages: `the Azure disk at LUN 3`. */
  name: string;
  /** The candidates, and what to say if there are none. */
  look(): Promise<{ matches: Disk[]; all: Disk[]; others: () => string | Promise<string> }>;
}

/** Finds the one disk that a volume means, waiting for it if need be. Stages share their rescans. */
export class DiskFinder {
  #running: { done: Promise<void>; callers: number } | undefined;
  #burstUntil = 0;

  constructor(
    private readonly disks: DiskApi,
    private readonly log: Log,
  ) {}

  async find(search: Search, waitMs: number): Promise<Disk> {
    const deadline = performance.now() + waitMs;
    let rescanned = performance.now() >= this.#burstUntil;
    if (rescanned) await this.rescan();
    for (;;) {
      const { matches, all, others } = await search.look();
      if (matches.length > 0) return theOne(search.name, matches, all);
      if (rescanned) {
        const left = deadline - performance.now();
        if (left <= 0) throw new Refusal('not-found', `Cannot find ${search.name}. ${await others()}`.trim());
        await sleep(Math.min(POLL_MS, left));
      }
      await this.rescan();
      rescanned = true;
    }
  }

  /** A failure is only logged: the disk may be known already. */
  rescan(): Promise<void> {
    this.#running ??= {
      callers: 0,
      done: this.disks
        .rescan()
        .catch((error: unknown) => this.log.warn({}, `Cannot rescan the disks: ${messageOf(error)}`))
        .finally(() => {
          if ((this.#running?.callers ?? 0) > 1) this.#burstUntil = performance.now() + BURST_MS;
          this.#running = undefined;
        }),
    };
    this.#running.callers += 1;
    return this.#running.done;
  }
}

function theOne(name: string, matches: Disk[], all: Disk[]): Disk {
  // Writes name a disk by its id, so a second disk with the same one is a match too.
  const candidates = new Set(
    [...matches, ...all.filter(({ id }) => id === matches[0]?.id)].map(({ number }) => number),
  );
  const [disk] = matches;
  if (!disk || candidates.size > 1) {
    throw new Refusal(
      'precondition',
      `More than one disk could be ${name} (disks ${[...candidates].join(' and ')}), and wincsi does not guess. Detach the other, or turn on MPIO if they are two paths to one disk.`,
    );
  }
  return disk;
}
