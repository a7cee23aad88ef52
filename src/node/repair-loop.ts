import pLimit from 'p-limit';
import { messageOf } from '../util/errors.js';
import type { NodeParts } from './parts.js';
import { isAbandoned, releaseAbandoned } from './startup.js';
import { isScratchPath } from '../storage/scratch-files.js';
import type { Volume } from './volume-records.js';

/** Failed repairs are spaced out up to this many intervals. */
const LONGEST_BACKOFF = 10;

/** Probes the mounted volumes, and mends those that are broken. While all is well it runs no PowerShell. */
export class RepairLoop {
  readonly #probes = pLimit(16);
  readonly #busy = new Map<string, Promise<void>>();
  readonly #timer: NodeJS.Timeout;

  constructor(
    private readonly parts: NodeParts,
    private readonly intervalMs: number,
  ) {
    this.#timer = setInterval(() => this.#round(), intervalMs).unref();
  }

  /** Repairs under way go on. */
  stop(): void {
    clearInterval(this.#timer);
  }

  #round(): void {
    const { volumes, inCharge, locks, log } = this.parts;
    for (const volume of volumes.all()) {
      const { path, driver, volumeId } = volume;
      if (!inCharge.has(driver) || this.#busy.has(path) || locks.isHeld(path)) continue;
      const done = this.#visit(volume)
        .catch((error: unknown) => log.debug({ driver, volume: volumeId }, `Not repaired: ${messageOf(error)}`))
        .finally(() => this.#busy.delete(path));
      this.#busy.set(path, done);
    }
  }

  async #visit(seen: Volume): Promise<void> {
    const { volumes, health, locks } = this.parts;
    const { path } = seen;
    const works =
      seen.state === 'mounted' &&
      (await this.#probes(() =>
        health.probe(seen).then(
          () => true,
          () => false,
        ),
      ));
    if (works && !health.troubleOf(path) && !isScratchPath(path)) return;
    await locks.run(path, async () => {
      // Looked up again: a call may have changed or removed it meanwhile.
      const volume = volumes.recorded(path);
      if (!volume) return;
      if (await isAbandoned(this.parts, volume)) await releaseAbandoned(this.parts, volume);
      else if (volume.state === 'mounted' && (works || this.#isDue(path))) await health.ensureWorking(volume);
    });
  }

  #isDue(path: string): boolean {
    const { failedRepairs = 0, lastRepairAt = 0 } = this.parts.health.troubleOf(path) ?? {};
    return (
      failedRepairs === 0 ||
      performance.now() - lastRepairAt >= this.intervalMs * (Math.min(2 ** (failedRepairs - 1), LONGEST_BACKOFF) - 0.5)
    );
  }
}
