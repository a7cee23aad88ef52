import pLimit from 'p-limit';
import { isUncPath, isVolumePath, nameOf, parentOf, samePath } from '../util/windows-path.js';
import type { FoundLink, VolumeData } from './kubelet-folder.js';
import type { NodeParts } from './parts.js';

/** Every link under kubelet's folder, of any driver. */
export interface Survey {
  staged: FoundLink[];
  published: FoundLink[];
  /** Also those that have no link at present. */
  targetPaths: string[];
}

export async function survey({ kubelet }: NodeParts): Promise<Survey> {
  const [stagingPaths, targetPaths] = await Promise.all([kubelet.stagingPaths(), kubelet.targetPaths()]);
  return {
    staged: await kubelet.linksAmong(stagingPaths),
    published: await kubelet.linksAmong(targetPaths),
    targetPaths,
  };
}

/** Takes the volumes of these drivers into memory, whoever mounted them. It changes nothing on the node. */
export async function adopt(
  parts: NodeParts,
  { staged, published }: Survey,
  isOurs: (driver: string) => boolean,
): Promise<void> {
  const { kubelet, volumes, host } = parts;
  const dataOf = async (path: string): Promise<VolumeData | undefined> =>
    volumes.recorded(path) ?? (await kubelet.volumeData(path));

  await pLimit(8).map(staged, async ({ path, entry }) => {
    // With kubelet's file lost, the folder still names the driver, and the first call gives the volume's id.
    const data = (await dataOf(path)) ?? { driver: nameOf(parentOf(parentOf(path))), volumeId: '', inline: false };
    if (!isOurs(data.driver)) return;
    if (data.volumeId !== '') await volumes.at(path, entry, data);
    else if (isUncPath(entry.target ?? ''))
      parts.mappings.users.add({ link: path, remotePath: entry.target ?? '', inline: false });
  });

  await pLimit(8).map(published, async ({ path, entry }) => {
    const { target = '' } = entry;
    const isDirect = isUncPath(target) || isVolumePath(target);
    const volumePath = isDirect ? path : target;
    const known = volumes.publication(path);
    if (!isDirect && known && volumes.recorded(target) && samePath(known.volumePath, target)) return;
    const data = volumes.recorded(volumePath) ?? (await kubelet.volumeData(path));
    if (!data || !isOurs(data.driver)) {
      // Another driver's inline volume can share a pod with one of ours, and such pods are not looked at again.
      if (isUncPath(target)) parts.foreignPodLinks.add(path);
      return;
    }
    const { driver, volumeId, inline } = data;
    await volumes.at(volumePath, isDirect ? entry : await host.filesystem.inspect(target), {
      driver,
      volumeId,
      inline,
    });
    if (!known || !samePath(known.volumePath, volumePath)) volumes.adoptPublication({ path, volumePath, volumeId });
  });
}
