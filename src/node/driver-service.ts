import type { Driver } from '../drivers/driver.js';
import type { Features, NodeInfo, PodInfo } from '../drivers/request.js';
import { isLink } from '../host/filesystem/index.js';
import { messageOf, Refusal } from '../util/errors.js';
import { isUncPath, isVolumePath, samePath } from '../util/windows-path.js';
import type { NodeParts } from './parts.js';
import { removeEmptyFolder } from './paths.js';
import type { NodeService, PublishRequest, StageRequest, VolumeStats } from './service.js';
import type { Volume } from './volume-records.js';

/** One driver's calls: it picks the steps, and takes the locks around them. */
export class DriverService implements NodeService {
  readonly name: string;
  readonly features: Features;
  #parts: NodeParts | undefined;

  /** `takeCharge` reads the node and clears what a reboot left. It first runs once the driver has its socket to itself. */
  constructor(
    private readonly driver: Driver,
    private readonly takeCharge: () => Promise<NodeParts>,
  ) {
    this.name = driver.name;
    this.features = driver.features;
  }

  async nodeInfo(): Promise<NodeInfo> {
    await this.#ready();
    return (await this.driver.nodeInfo?.()) ?? {};
  }

  registered(): void {
    this.driver.registered?.();
  }

  async stage(request: StageRequest, signal?: AbortSignal): Promise<void> {
    const { locks, staging, volumes, host } = await this.#ready();
    const { driver } = this;
    const path = request.stagingPath;
    if (!driver.modes.persistent) throw inlineOnly(driver);
    const described = { ...request, inline: false };
    const work = async (): Promise<void> => {
      // kubelet has just made this folder, and a container that restarted now would be given it.
      if (volumes.publicationsOf(path).length > 0) await removeEmptyFolder(host.filesystem, path);
      const source = driver.describe(described);
      if (!driver.mountsAtPublish?.(request)) await staging.mount(driver, described, source, path);
    };
    await locks.run(path, work, signal);
  }

  async unstage(volumeId: string, stagingPath: string, signal?: AbortSignal): Promise<void> {
    const { locks, staging } = await this.#ready();
    await locks.run(stagingPath, () => staging.unmount(this.driver, volumeId, stagingPath), signal);
  }

  async publish(request: PublishRequest, signal?: AbortSignal): Promise<{ changed: boolean }> {
    const { locks, publishing } = await this.#ready();
    const { driver } = this;
    const { stagingPath, targetPath } = request;
    if (stagingPath === undefined) checkInline(driver, request);
    else if (!driver.modes.persistent) throw inlineOnly(driver);
    else if (samePath(stagingPath, targetPath))
      throw new Refusal('invalid', 'target_path must differ from staging_target_path.');
    const work = (): Promise<boolean> =>
      stagingPath === undefined || driver.mountsAtPublish?.(request)
        ? publishing.publishDirectly(driver, { ...request, inline: stagingPath === undefined })
        : locks.run(stagingPath, () => publishing.publishStaged(driver, request, stagingPath), signal);
    return { changed: await locks.run(targetPath, work, signal) };
  }

  async unpublish(volumeId: string, targetPath: string, signal?: AbortSignal): Promise<void> {
    const { locks, publishing } = await this.#ready();
    await locks.run(targetPath, () => publishing.unpublish(this.driver, volumeId, targetPath), signal);
  }

  podAt(targetPath: string): PodInfo | undefined {
    return this.#parts?.volumes.publication(targetPath)?.pod;
  }

  /** Takes no lock: it must answer while a repair waits for a server. */
  async stats(volumeId: string, volumePath: string): Promise<VolumeStats> {
    const { health } = await this.#ready();
    const volume = await this.#volumeBehind(volumeId, volumePath);
    if (!volume) return { abnormal: true, message: `${volumePath} leads to no mounted volume. Restart the pod.` };
    try {
      const { totalBytes, freeBytes } = await health.probe(volume);
      return {
        usage: { totalBytes, usedBytes: totalBytes - freeBytes, availableBytes: freeBytes },
        abnormal: false,
        message: 'The volume is healthy.',
      };
    } catch (error) {
      return { abnormal: true, message: health.troubleOf(volume.path)?.repairFailure ?? messageOf(error) };
    }
  }

  async expand(volumeId: string, volumePath: string, requiredBytes: number, signal?: AbortSignal): Promise<number> {
    const { locks, disks } = await this.#ready();
    const volume = await this.#volumeBehind(volumeId, volumePath);
    if (!volume?.disk) throw new Refusal('not-found', `No disk is mounted at ${volumePath}.`);
    return locks.run(volume.path, () => disks.expand(volume, requiredBytes), signal);
  }

  async #ready(): Promise<NodeParts> {
    return (this.#parts ??= await this.takeCharge());
  }

  /** The volume at a staging or target path. Undefined for a pod's link that leads to nothing known. */
  async #volumeBehind(volumeId: string, path: string): Promise<Volume | undefined> {
    const { host, volumes } = await this.#ready();
    const presumed = { driver: this.name, volumeId, inline: false };
    const entry = await host.filesystem.inspect(path);
    const { target = '' } = entry;
    const isPodLink = isLink(entry) && !isUncPath(target) && !isVolumePath(target);
    const volume = isPodLink
      ? await volumes.peek(target, await host.filesystem.inspect(target), presumed)
      : await volumes.peek(path, entry, presumed);
    if (volume ? volume.volumeId === volumeId && (isLink(entry) || volume.state === 'mounted') : isPodLink)
      return volume;
    throw new Refusal('not-found', `The volume ${volumeId} is not at ${path}.`);
  }
}

function inlineOnly({ name }: Driver): Refusal {
  return new Refusal('invalid', `${name} serves only inline volumes. Put the volume in the pod's own spec, under csi.`);
}

/** kubelet sends no staging path for an inline volume, and that, unlike an attribute, no pod can forge. */
function checkInline(driver: Driver, { attributes, pod }: PublishRequest): void {
  const ephemeral = attributes['csi.storage.k8s.io/ephemeral']?.toLowerCase();
  if (ephemeral === 'false' && !driver.modes.persistent) throw inlineOnly(driver);
  if (ephemeral === 'false' || (ephemeral === undefined && !driver.modes.inline)) {
    throw new Refusal(
      'precondition',
      'staging_target_path is missing: a persistent volume must be staged first, and this driver cannot take it as an inline one.',
    );
  }
  if (!driver.modes.inline)
    throw new Refusal('invalid', `${driver.name} does not serve inline volumes. Use a PersistentVolume.`);
  if (!pod) {
    const cause = ephemeral === undefined ? 'staging_target_path is missing, and an' : 'An';
    throw new Refusal(
      'precondition',
      `${cause} inline volume needs kubelet's pod information. Set podInfoOnMount: true in the CSIDriver ${driver.name}.`,
    );
  }
}
