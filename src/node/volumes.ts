import { isLink } from '../host/filesystem/index.js';
import type { Entry } from '../machine/machine.js';
import type { RecordFolder, RecordTable } from '../storage/records.js';
import { isScratchPath } from '../storage/scratch-files.js';
import type { ShareUsers } from '../storage/smb/users.js';
import { isUncPath, isVolumePath, isWithin, pathKey, samePath } from '../util/windows-path.js';
import { type KubeletFolder, podUidOf, type VolumeData } from './kubelet-folder.js';
import { type Publication, publicationRecord, type Volume, volumeRecord } from './volume-records.js';

/** Target paths, by what they have in common. All are path keys. */
type Index = Map<string, Set<string>>;

/** The volumes on this node and the pods that use them. The host is the truth: records only add to what it shows. */
export class Volumes {
  readonly #volumes: RecordTable<Volume>;
  readonly #publications: RecordTable<Publication>;
  readonly #publicationsByVolume: Index = new Map();
  readonly #publicationsByPod: Index = new Map();
  /** Where a disk is or has been, so that a look at the disks need not pass every share. */
  readonly #diskPlaces = new Set<string>();

  constructor(
    records: RecordFolder,
    private readonly kubelet: KubeletFolder,
    private readonly shareUsers: ShareUsers,
  ) {
    const isOurPlace = ({ path }: { path: string }): boolean => isWithin(kubelet.root, path) || isScratchPath(path);
    this.#volumes = records.table('volume', volumeRecord.refine(isOurPlace), ({ path }) => pathKey(path));
    this.#publications = records.table('pod', publicationRecord.refine(isOurPlace), ({ path }) => pathKey(path));
    for (const publication of this.#publications.all()) this.#index(publication);
    for (const volume of this.all()) this.#noted(volume);
    for (const volume of this.all()) if (volume.state === 'mounted') this.#countAsUser(volume);
  }

  all(): Volume[] {
    return this.#volumes.all();
  }

  onDisks(): Volume[] {
    for (const key of this.#diskPlaces) if (!this.#volumes.get(key)) this.#diskPlaces.delete(key);
    return [...this.#diskPlaces].flatMap((key) => this.#volumes.get(key) ?? []);
  }

  recorded(path: string): Volume | undefined {
    return this.#volumes.get(pathKey(path));
  }

  /**
   * The volume at a path, given what is there now. A link to a share or a disk that has no record, such as upstream's,
   * is taken as kubelet's file beside it describes it, else as `presumed` does. This changes nothing, so it needs no lock.
   */
  async peek(path: string, entry: Entry, presumed?: VolumeData): Promise<Volume | undefined> {
    const recorded = this.recorded(path);
    const target = isLink(entry) ? (entry.target ?? '') : '';
    if (!isUncPath(target) && !isVolumePath(target)) return recorded;
    const agrees = isUncPath(target)
      ? samePath(recorded?.share?.remotePath ?? '', target)
      : recorded?.disk !== undefined;
    if (agrees) return recorded;
    const data = (isScratchPath(path) ? undefined : await this.kubelet.volumeData(path)) ?? presumed;
    if (!data) return undefined;
    const { driver, volumeId, inline } = data;
    const source = isUncPath(target) ? { share: { remotePath: target } } : { disk: { volumeId: target } };
    return { path, driver, volumeId, inline, state: 'mounted', ...source };
  }

  /** Like `peek`, but it adopts what it finds. The caller holds the path's lock, or its driver takes no calls yet. */
  async at(path: string, entry: Entry, presumed?: VolumeData): Promise<Volume | undefined> {
    const volume = await this.peek(path, entry, presumed);
    if (volume && volume !== this.recorded(path)) this.#volumes.hold(this.#noted(volume));
    if (volume && isLink(entry)) this.#countAsUser(volume);
    return volume;
  }

  async put(volume: Volume): Promise<Volume> {
    await this.#volumes.put(this.#noted(volume));
    return volume;
  }

  /** For steps that must work on a full disk too. */
  async tryPut(volume: Volume): Promise<Volume> {
    await this.#volumes.tryPut(this.#noted(volume));
    return volume;
  }

  forget(path: string): Promise<void> {
    return this.#volumes.delete(pathKey(path));
  }

  publication(targetPath: string): Publication | undefined {
    return this.#publications.get(pathKey(targetPath));
  }

  publications(): Publication[] {
    return this.#publications.all();
  }

  publicationsOf(volumePath: string): Publication[] {
    return [...(this.#publicationsByVolume.get(pathKey(volumePath)) ?? [])].flatMap(
      (key) => this.#publications.get(key) ?? [],
    );
  }

  /** Whether the pod has a volume of ours. */
  servesPod(uid: string): boolean {
    return this.#publicationsByPod.has(pathKey(uid));
  }

  /** In memory only, for a link that was found with no record. */
  adoptPublication(publication: Publication): void {
    this.#reindex(publication);
    this.#publications.hold(publication);
  }

  async putPublication(publication: Publication): Promise<void> {
    const known = this.publication(publication.path);
    await this.#publications.put(publication);
    if (known) this.#unindex(known);
    this.#index(publication);
  }

  /** For a pod that has its volume already, and keeps it on a full disk too. */
  tryPutPublication(publication: Publication): Promise<void> {
    this.#reindex(publication);
    return this.#publications.tryPut(publication);
  }

  async forgetPublication(targetPath: string): Promise<void> {
    const known = this.publication(targetPath);
    await this.#publications.delete(pathKey(targetPath));
    if (known) this.#unindex(known);
  }

  #noted(volume: Volume): Volume {
    if (volume.disk) this.#diskPlaces.add(pathKey(volume.path));
    return volume;
  }

  #countAsUser({ path, share, inline }: Volume): void {
    if (!share || samePath(this.shareUsers.get(path)?.remotePath ?? '', share.remotePath)) return;
    this.shareUsers.add({ link: path, remotePath: share.remotePath, inline, options: share.options });
  }

  #reindex(publication: Publication): void {
    const known = this.publication(publication.path);
    if (known) this.#unindex(known);
    this.#index(publication);
  }

  #indexKeys({ path, volumePath }: Publication): [Index, string][] {
    return [
      [this.#publicationsByVolume, pathKey(volumePath)],
      [this.#publicationsByPod, pathKey(podUidOf(path) ?? '')],
    ];
  }

  #index(publication: Publication): void {
    for (const [index, key] of this.#indexKeys(publication))
      index.set(key, (index.get(key) ?? new Set<string>()).add(pathKey(publication.path)));
  }

  #unindex(publication: Publication): void {
    for (const [index, key] of this.#indexKeys(publication)) {
      index.get(key)?.delete(pathKey(publication.path));
      if (index.get(key)?.size === 0) index.delete(key);
    }
  }
}
