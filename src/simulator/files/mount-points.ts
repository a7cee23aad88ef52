import { existsSync, mkdirSync, readFileSync, renameSync, rmdirSync, unlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { normalizeLocalPath, pathKey } from '../../util/windows-path.js';
import { letterOf, partitionsOf } from '../state/disks.js';
import type { HostState } from '../state/host-state.js';
import { lookupOf } from '../state/lookup.js';
import type { Folder } from './folder.js';
import { tryLocate } from './locate.js';
import { parsePath } from './paths.js';
import { linkTarget, makeSymlink, namesIn, peek } from './real.js';

interface Mount {
  guid: string;
  /** The real symlink. */
  link: string;
}

const keyOf = (guid: string, accessPath: string): string => `${guid} ${pathKey(normalizeLocalPath(accessPath))}`;

function isInPlace({ guid, link }: Mount): boolean {
  return basename(linkTarget(link) ?? '').toLowerCase() === guid;
}

/**
 * Gives each mount folder in `accessPaths` its real symlink. mounts.json lists those that have had one, which tells
 * a path that was just added to host.json from one whose symlink someone has removed.
 */
export class MountPoints {
  #mounts = new Map<string, Mount>();
  #links = new Set<string>();
  readonly #file: string;

  constructor(private readonly folder: Folder) {
    this.#file = folder.at('mounts.json');
  }

  isMountPoint(real: string): boolean {
    return this.#links.has(real);
  }

  /** The access paths in `host` whose folder has been removed, taken out of it if `forget` is set. */
  findRemoved(host: HostState, { forget = false } = {}): string[] {
    const gone = new Set([...this.#mounts].filter(([, mount]) => !isInPlace(mount)).map(([key]) => key));
    if (forget) {
      for (const { guid, state } of partitionsOf(host)) {
        if (state.accessPaths) state.accessPaths = state.accessPaths.filter((path) => !gone.has(keyOf(guid, path)));
      }
    }
    return [...gone];
  }

  follow(host: HostState, foreign: boolean): void {
    if (foreign) this.#mounts = new Map(this.#load());
    const before = JSON.stringify([...this.#mounts]);
    const wanted = new Map<string, { guid: string; path: string }>();
    for (const { guid, state } of partitionsOf(host)) {
      for (const path of state.accessPaths ?? []) if (!letterOf(path)) wanted.set(keyOf(guid, path), { guid, path });
    }
    for (const [key, mount] of this.#mounts) {
      if (wanted.has(key)) continue;
      this.#mounts.delete(key);
      // The mount point of a volume that no longer exists stays behind, and dangles.
      if (!lookupOf(host).knownGuids.has(mount.guid) || !isInPlace(mount)) continue;
      unlinkSync(mount.link);
      mkdirSync(mount.link);
    }
    for (const [key, { guid, path }] of wanted) {
      const link = this.#mounts.has(key) ? undefined : this.#mount(host, guid, normalizeLocalPath(path));
      if (link !== undefined) this.#mounts.set(key, { guid, link });
    }
    this.#links = new Set([...this.#mounts.values()].map(({ link }) => link));
    const after = JSON.stringify([...this.#mounts]);
    if (after === before) return;
    writeFileSync(`${this.#file}.tmp`, after);
    renameSync(`${this.#file}.tmp`, this.#file);
  }

  #mount(host: HostState, guid: string, path: string): string | undefined {
    const { folder } = this;
    let link = tryLocate({ folder, host }, path)?.real;
    if (link === undefined && /^c:\\[^<>:"|?*]+$/i.test(path)) link = folder.toReal(host, parsePath(path));
    if (link === undefined) return undefined;
    if (isInPlace({ guid, link })) return link;
    const stats = peek(link);
    if (stats && (!stats.isDirectory() || namesIn(link).length > 0)) return undefined;
    if (stats) rmdirSync(link);
    else mkdirSync(dirname(link), { recursive: true });
    makeSymlink(link, folder.gateway(host, { kind: 'volume', guid }));
    return link;
  }

  #load(): [string, Mount][] {
    return existsSync(this.#file) ? (JSON.parse(readFileSync(this.#file, 'utf8')) as [string, Mount][]) : [];
  }
}
