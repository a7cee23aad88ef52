/** One holder at a time for each key, in order of arrival. */
export class KeyedLock {
  readonly #queues = new Map<string, (() => void)[]>();

  isHeld(key: string): boolean {
    return this.#queues.has(key);
  }

  /** `signal` gives up the wait, with its reason. Work that has begun is never interrupted. */
  async run<T>(key: string, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    await this.#turn(key, signal);
    try {
      return await work();
    } finally {
      const next = this.#queues.get(key)?.shift();
      if (next) next();
      else this.#queues.delete(key);
    }
  }

  async #turn(key: string, signal?: AbortSignal): Promise<void> {
    const queue = this.#queues.get(key);
    if (!queue) {
      this.#queues.set(key, []);
      return;
    }
    signal?.throwIfAborted();
    await new Promise<void>((resolve, reject) => {
      const giveUp = (): void => {
        queue.splice(queue.indexOf(begin), 1);
        reject(signal?.reason as Error);
      };
      const begin = (): void => {
        signal?.removeEventListener('abort', giveUp);
        resolve();
      };
      queue.push(begin);
      signal?.addEventListener('abort', giveUp, { once: true });
    });
  }
}
