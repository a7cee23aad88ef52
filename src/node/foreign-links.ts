import type { ShareUser } from '../storage/smb/users.js';
import { isUncPath } from '../util/windows-path.js';
import { type KubeletFolder, podUidOf } from './kubelet-folder.js';
import type { Volumes } from './volumes.js';

/**
 * The links to shares that are not our volumes, as they are now: those of drivers that run beside wincsi.
 * Those of `knownPodLinks` that have gone, or have turned out to be ours, are taken out of it.
 * Our own drivers' folders are left out, so that the cost does not grow with our volumes.
 */
export async function foreignShareUsers(
  kubelet: KubeletFolder,
  volumes: Volumes,
  ourDrivers: ReadonlySet<string>,
  knownPodLinks: Set<string>,
): Promise<ShareUser[]> {
  const isForeign = (driver: string): boolean => !ourDrivers.has(driver);
  const hasNeighbours = (await kubelet.offeredDrivers()).some(isForeign);
  const paths = [
    ...knownPodLinks,
    ...(await kubelet.stagingPaths(isForeign)),
    ...(await kubelet.targetPaths((uid) => hasNeighbours || !volumes.servesPod(uid))),
  ];
  const links = await kubelet.linksAmong(paths.filter((path) => !volumes.recorded(path) && !volumes.publication(path)));
  const present = new Set(links.map(({ path }) => path));
  for (const path of paths) if (!present.has(path)) knownPodLinks.delete(path);
  return links.flatMap(({ path, entry: { target = '' } }) =>
    isUncPath(target) ? [{ link: path, remotePath: target, inline: podUidOf(path) !== undefined }] : [],
  );
}
