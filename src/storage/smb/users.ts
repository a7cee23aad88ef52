import { isWithin, pathKey } from '../../util/windows-path.js';
import type { ShareCredential, ShareOptions } from '../sources.js';
import { rootOf, serverOf } from './unc.js';

/** A link under kubelet's folder that leads to a share. */
export interface ShareUser {
  link: string;
  remotePath: string;
  inline: boolean;
  /** Only in memory, and only once kubelet or the API has given it to this process. */
  credential?: ShareCredential | undefined;
  options?: ShareOptions | undefined;
}

/** Which of our volumes use which share. */
export class ShareUsers {
  readonly #byLink = new Map<string, ShareUser>();
  readonly #byServer = new Map<string, Map<string, Set<ShareUser>>>();

  get(link: string): ShareUser | undefined {
    return this.#byLink.get(pathKey(link));
  }

  add(user: ShareUser): void {
    this.remove(user.link);
    const shares = this.#byServer.get(serverOf(user.remotePath)) ?? new Map<string, Set<ShareUser>>();
    const root = pathKey(rootOf(user.remotePath));
    shares.set(root, (shares.get(root) ?? new Set<ShareUser>()).add(user));
    this.#byServer.set(serverOf(user.remotePath), shares);
    this.#byLink.set(pathKey(user.link), user);
  }

  remove(link: string): void {
    const user = this.get(link);
    if (!user) return;
    this.#byLink.delete(pathKey(link));
    const shares = this.#byServer.get(serverOf(user.remotePath));
    const root = pathKey(rootOf(user.remotePath));
    shares?.get(root)?.delete(user);
    if (shares?.get(root)?.size === 0) shares.delete(root);
    if (shares?.size === 0) this.#byServer.delete(serverOf(user.remotePath));
  }

  /** Whether any link leads to this mapping or below it. */
  uses(mapping: string, exceptLink = ''): boolean {
    const except = this.get(exceptLink);
    for (const user of this.#onShare(mapping)) if (user !== except && isWithin(mapping, user.remotePath)) return true;
    return false;
  }

  of(mapping: string): ShareUser[] {
    return [...this.#onShare(mapping)].filter(({ remotePath }) => isWithin(mapping, remotePath));
  }

  usesServer(server: string): boolean {
    return this.#byServer.has(server);
  }

  onServer(server: string): ShareUser[] {
    const found: ShareUser[] = [];
    // Each new mapping asks this, and flatMap is many times slower.
    for (const users of this.#byServer.get(server)?.values() ?? []) for (const user of users) found.push(user);
    return found;
  }

  #onShare(path: string): Iterable<ShareUser> {
    return this.#byServer.get(serverOf(path))?.get(pathKey(rootOf(path))) ?? [];
  }
}
