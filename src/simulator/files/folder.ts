import { realpathSync } from 'node:fs';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import type { HostState } from '../state/host-state.js';
import { lookupOf } from '../state/lookup.js';
import { findServer, findShare, shareDir } from '../state/shares.js';
import { descend, type Root, type WindowsPath } from './paths.js';
import { findChild } from './real.js';

function namesBelow(folder: string, real: string): string[] | undefined {
  const path = relative(folder, real);
  const names = path.split(sep).filter(Boolean);
  return names[0] === '..' || isAbsolute(path) ? undefined : names;
}

/** The simulator's folder: how Windows paths and real ones translate. */
export class Folder {
  readonly dir: string;
  /** Others may make their symlinks through the folder's true name, such as /private/tmp on macOS. */
  readonly #spellings: string[];

  constructor(dir: string) {
    this.dir = resolve(dir);
    this.#spellings = [...new Set([this.dir, realpathSync(this.dir)])];
  }

  at(...names: string[]): string {
    return resolve(this.dir, ...names);
  }

  driveC(host: HostState): string {
    return this.at(host.driveC ?? 'c');
  }

  /** Where links to this root lead. Except for drive C:, that is a symlink which comes and goes. */
  gateway(host: HostState, root: Root): string {
    if (root.kind === 'share') return this.at('unc', root.server, root.share);
    if (root.kind === 'volume') return this.at('volumes', root.guid);
    return root.letter === 'C' ? this.driveC(host) : this.at('drives', root.letter.toLowerCase());
  }

  /** Each name is spelt as the one that exists, if any does. Works whether or not the root can be reached. */
  toReal(host: HostState, { root, names }: WindowsPath): string {
    const gateway = this.gateway(host, root);
    const contents = this.#contents(host, root) ?? gateway;
    const found = names.reduce((folder, name) => findChild(folder, name).real, contents);
    return join(gateway, relative(contents, found));
  }

  /** Where a real symlink in the Windows folder `parent` leads. */
  toWindows(host: HostState, target: string, parent: WindowsPath): WindowsPath {
    if (!isAbsolute(target)) return { root: parent.root, names: descend(parent.names, target) };
    const driveC: Root = { kind: 'drive', letter: 'C' };
    for (const dir of this.#spellings) {
      const [area, first, ...rest] = namesBelow(dir, target) ?? [];
      if (first === undefined) continue;
      if (area === 'volumes') return { root: { kind: 'volume', guid: first.toLowerCase() }, names: rest };
      if (area === 'drives') return { root: { kind: 'drive', letter: first.toUpperCase() }, names: rest };
      const [share, ...names] = rest;
      if (area === 'unc' && share !== undefined) {
        return { root: { kind: 'share', server: first.toLowerCase(), share: share.toLowerCase() }, names };
      }
    }
    for (const dir of this.#spellings) {
      const names = namesBelow(resolve(dir, host.driveC ?? 'c'), target);
      if (names) return { root: driveC, names };
    }
    // Nothing on the node answers to a real path outside it, so such a link dangles.
    return { root: driveC, names: target.split(sep).filter(Boolean) };
  }

  #contents(host: HostState, root: Root): string | undefined {
    if (root.kind === 'drive') return undefined;
    if (root.kind === 'volume') {
      const volume = lookupOf(host).volumeByGuid.get(root.guid);
      return volume && this.at(volume.dir);
    }
    const server = findServer(host, root.server);
    const share = findShare(server, root.share);
    return server && share && this.at(shareDir(server, share));
  }
}
