import { KeyedLock } from '../util/keyed-lock.js';
import { pathKey } from '../util/windows-path.js';

/** Calls on one path queue, and other paths run beside them. A target path is always locked before its volume's. */
export class PathLocks {
  readonly #locks = new KeyedLock();

  isHeld(path: string): boolean {
    return this.#locks.isHeld(pathKey(path));
  }

  run<T>(path: string, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    return this.#locks.run(pathKey(path), work, signal);
  }
}
