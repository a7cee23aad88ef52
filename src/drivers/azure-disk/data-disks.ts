import type { DiskApi } from '../../host/disk/index.js';
import type { Disk } from '../../host/disk/model.js';
import type { AttachedDevice } from '../../storage/sources.js';
import { type Candidate, candidates, isDataController } from './luns.js';

/** Finds Azure data disks by LUN, and asks PowerShell about a disk only when it must, and only once. */
export class DataDisks {
  /** Whether a disk hangs from a data controller. Its path changes when it moves to another. */
  readonly #verdicts = new Map<string, boolean>();

  constructor(private readonly api: DiskApi) {}

  at(lun: number): AttachedDevice {
    return {
      via: 'platform',
      name: `the Azure disk at LUN ${lun}`,
      match: async (disks) => (await this.#confirmed(disks, lun)).map(({ disk }) => disk),
      describeOthers: async (disks) => describeLuns((await this.#confirmed(disks)).map((found) => found.lun)),
    };
  }

  async #confirmed(disks: readonly Disk[], lun?: number): Promise<Candidate[]> {
    const present = new Set(disks.map(keyOf));
    for (const key of this.#verdicts.keys()) if (!present.has(key)) this.#verdicts.delete(key);
    const confirmed: Candidate[] = [];
    for (const candidate of candidates(disks)) {
      if (lun !== undefined && candidate.lun !== lun) continue;
      if (candidate.certain || (await this.#isOnDataController(candidate.disk))) confirmed.push(candidate);
    }
    return confirmed;
  }

  async #isOnDataController(disk: Disk): Promise<boolean> {
    const known = this.#verdicts.get(keyOf(disk));
    if (known !== undefined) return known;
    const parent = await this.api.parentDevice(disk);
    // A disk that has only just arrived may have no parent yet.
    if (parent) this.#verdicts.set(keyOf(disk), isDataController(parent));
    return isDataController(parent);
  }
}

function keyOf({ id, path }: Disk): string {
  return `${id} ${path}`;
}

function describeLuns(luns: number[]): string {
  const sorted = [...new Set(luns)].sort((a, b) => a - b);
  const last = sorted.pop();
  if (last === undefined) return 'This node has no Azure data disks.';
  if (sorted.length === 0) return `The only data disk here has LUN ${last}.`;
  return `The data disks here have LUNs ${sorted.join(', ')} and ${last}.`;
}
