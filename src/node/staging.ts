import type { Driver, DriverRequest } from '../drivers/driver.js';
import { type FilesystemApi, isLink } from '../host/filesystem/index.js';
import type { Source } from '../storage/sources.js';
import { isRefusal, messageOf, Refusal } from '../util/errors.js';
import type { Log } from '../util/log.js';
import { isUncPath, isVolumePath } from '../util/windows-path.js';
import type { DiskMounts } from './disk-mounts.js';
import type { Health } from './health.js';
import { holdsAnother, inspectPlace, removeEmptyFolder, removeLink } from './paths.js';
import { type Recall, recordable } from './recall.js';
import { isShare, type ShareMounts } from './share-mounts.js';
import type { Volume } from './volume-records.js';
import type { Volumes } from './volumes.js';

export interface StagingParts {
  filesystem: FilesystemApi;
  volumes: Volumes;
  shares: ShareMounts;
  disks: DiskMounts;
  recall: Recall;
  health: Health;
  log: Log;
}

/** Puts a volume at a path, and takes it away again, for all drivers. The caller holds the path's lock. */
export class Staging {
  constructor(private readonly parts: StagingParts) {}

  /** Returns whether it changed anything. */
  async mount(driver: Driver, request: DriverRequest, source: Source, path: string): Promise<boolean> {
    const { filesystem, volumes, shares, disks, recall, health } = this.parts;
    const identity = { driver: driver.name, volumeId: request.volumeId, inline: request.inline };
    const entry = await inspectPlace(filesystem, path);
    let found = await volumes.at(path, entry, identity);
    if (isLink(entry)) {
      const isRightKind = (source.kind === 'share' ? isUncPath : isVolumePath)(entry.target ?? '');
      if (!isRightKind) throw holdsAnother(path, `a link to ${entry.target ?? 'somewhere else'}`);
      if (found?.volumeId !== request.volumeId)
        throw holdsAnother(path, `another volume, ${found?.volumeId ?? 'which is not known'}`);
    } else if (found && found.volumeId !== request.volumeId) {
      await this.release(found);
      found = undefined;
    }
    const wanted: Volume = { path, ...identity, state: 'mounted', request: recordable(driver, request) };
    try {
      const changed =
        source.kind === 'share' ? await shares.mount(wanted, found, source) : await disks.mount(wanted, found, source);
      recall.remember(path, request);
      health.noteWorking(wanted);
      return changed;
    } catch (error) {
      const podsRemain = found?.state === 'mounted' && volumes.publicationsOf(path).length > 0;
      throw await this.#afterFailure(path, error, !isLink(entry) && !podsRemain);
    }
  }

  /** Takes down whatever of `volumeId` is at the path. Another volume there is left alone, as CSI demands. */
  async unmount(driver: Driver, volumeId: string, path: string): Promise<void> {
    const { filesystem, volumes } = this.parts;
    const entry = await inspectPlace(filesystem, path);
    const volume = await volumes.at(path, entry, { driver: driver.name, volumeId, inline: false });
    if (volume && volume.volumeId !== volumeId) return;
    if (volume) await this.release(volume);
    else await this.#clear(path);
  }

  async release(found: Volume): Promise<void> {
    const { volumes, shares, disks, recall, health } = this.parts;
    const volume = await volumes.tryPut({ ...found, state: 'releasing' });
    if (isShare(volume)) await shares.release(volume);
    else await disks.release(volume);
    await this.#clear(volume.path);
    await volumes.forget(volume.path);
    recall.forget(volume.path);
    health.forget(volume.path);
  }

  async #clear(path: string): Promise<void> {
    await removeLink(this.parts.filesystem, path);
    await removeEmptyFolder(this.parts.filesystem, path);
  }

  /** After a final error kubelet may never send the undo call, so what cannot be undone makes the error one to retry. */
  async #afterFailure(path: string, error: unknown, undo: boolean): Promise<unknown> {
    const { filesystem, volumes, log } = this.parts;
    try {
      await removeEmptyFolder(filesystem, path);
      const begun = volumes.recorded(path);
      if (begun && undo) await this.release(begun);
      return error;
    } catch (failure) {
      log.warn({ path }, `Cannot undo a failed mount yet: ${messageOf(failure)}`);
      return isRefusal(error, 'unavailable', 'exhausted')
        ? error
        : new Refusal('unavailable', messageOf(error), { cause: error });
    }
  }
}
