import pLimit from 'p-limit';
import type { Driver } from '../drivers/driver.js';
import { isLink } from '../host/filesystem/index.js';
import { isScratchPath } from '../storage/scratch-files.js';
import { NoAnswer } from '../storage/server-gate.js';
import { messageOf } from '../util/errors.js';
import { parentOf } from '../util/windows-path.js';
import type { NodeParts } from './parts.js';
import { removeEmptyFolder } from './paths.js';
import type { Survey } from './survey.js';
import type { Volume } from './volume-records.js';

/** Clears what a reboot or a crash has left of one driver's volumes. One volume's trouble stops no other. */
export async function sweep(parts: NodeParts, driver: Driver, found: Survey): Promise<void> {
  const { volumes, locks, log } = parts;
  const orphans = driver.features.stage ? [] : await orphanedScratchDisks(parts, driver, found);
  await pLimit(16).map(
    [...volumes.all().filter((volume) => volume.driver === driver.name), ...orphans],
    ({ path, volumeId }) =>
      locks
        .run(path, async () => {
          const orphan = orphans.find((each) => each.path === path);
          const volume = volumes.recorded(path) ?? orphan;
          // A pod that is known, perhaps only since the orphans were listed, has the last word.
          const isOrphan = orphan !== undefined && volumes.publicationsOf(path).length === 0;
          if (volume && !isOrphan && (await needsNothing(parts, volume))) return;
          if (volume && (isOrphan || (await isAbandoned(parts, volume)))) await releaseAbandoned(parts, volume);
          else if (volume) await tidy(parts, volume);
        })
        .catch((error: unknown) =>
          log.warn({ driver: driver.name, volume: volumeId }, `Cannot tidy up: ${messageOf(error)}`),
        ),
  );
}

/** Most volumes are like this, and kubelet waits for the sweep. A share that works has its link, and so its folder. */
async function needsNothing({ health }: NodeParts, volume: Volume): Promise<boolean> {
  if (!volume.share) return false;
  return health.probe(volume).then(
    () => true,
    // `tidy` would only wait for that server again, and then leave the link.
    (error: unknown) => error instanceof NoAnswer,
  );
}

/** Forgets the pods whose folders kubelet has removed. */
export async function forgetGonePods({ volumes, host, locks }: NodeParts, { targetPaths }: Survey): Promise<void> {
  const present = new Set(targetPaths.map((path) => path.toLowerCase()));
  for (const { path } of volumes.publications().filter((publication) => !present.has(publication.path.toLowerCase()))) {
    await locks.run(path, async () => {
      if (!(await host.filesystem.exists(parentOf(path)))) await volumes.forgetPublication(path);
    });
  }
}

/** kubelet has removed the volume's folder, so no call for it will come. */
export async function isAbandoned({ volumes, host }: NodeParts, { path }: Volume): Promise<boolean> {
  const pods = volumes.publicationsOf(path).map((publication) => publication.path);
  // A scratch disk that no pod is known for is left to the sweep by name.
  if (isScratchPath(path) && pods.length === 0) return false;
  for (const place of isScratchPath(path) ? pods : [path, ...pods])
    if (await host.filesystem.exists(parentOf(place))) return false;
  return true;
}

export async function releaseAbandoned({ staging, volumes, log }: NodeParts, volume: Volume): Promise<void> {
  log.info(
    { driver: volume.driver, volume: volume.volumeId, path: volume.path },
    'Releasing a volume that kubelet has forgotten.',
  );
  await staging.release(volume);
  for (const { path } of volumes.publicationsOf(volume.path)) await volumes.forgetPublication(path);
}

export async function orphanedScratchDisks(
  { scratch, volumes, host }: NodeParts,
  { name }: Pick<Driver, 'name'>,
  { targetPaths }: Survey,
): Promise<Volume[]> {
  const owners = new Set(targetPaths.map((path) => scratch.ownerOf(path)));
  const orphans: Volume[] = [];
  for (const { mountPath: path, owner } of await scratch.list()) {
    const [publication] = volumes.publicationsOf(path);
    if (owners.has(owner) || (publication && (await host.filesystem.exists(parentOf(publication.path))))) continue;
    orphans.push({ path, driver: name, volumeId: '', inline: true, state: 'releasing', disk: {} });
  }
  return orphans;
}

async function tidy({ volumes, health, disks, host, log }: NodeParts, volume: Volume): Promise<void> {
  const { path, driver, volumeId, disk } = volume;
  if (volumes.publicationsOf(path).length > 0) await removeEmptyFolder(host.filesystem, path);
  try {
    await health.probe(volume);
  } catch (error) {
    // Older kubelets stop at a dangling staging link, before they call us. A pod's link is never removed.
    const isStagingPath = !isScratchPath(path) && !volumes.publication(path);
    if (error instanceof NoAnswer || !isStagingPath || !isLink(await host.filesystem.inspect(path))) return;
    await volumes.tryPut(volume);
    await host.filesystem.remove(path);
    log.info(
      { driver, volume: volumeId, path },
      `Removed a dangling staging link, until the volume is back. ${messageOf(error)}`,
    );
    return;
  }
  if (disk) await disks.takeOver(volume);
}
