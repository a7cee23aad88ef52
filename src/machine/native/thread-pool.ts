import { NativeThread } from './thread.js';

/** A fuse, far above what the layers above let wait on dead servers. Each thread costs several megabytes. */
const MOST_THREADS = 128;
const STALL_MS = 50;

interface Waiter {
  resolve(thread: NativeThread): void;
  reject(error: unknown): void;
}

/**
 * Threads for calls that may wait a minute on a dead server and cannot be cancelled. One thread serves any number of
 * quick calls. More are started only while all are stuck, so no call waits long behind another's server.
 */
export class ThreadPool {
  readonly #idleMs: number;
  readonly #idle: { thread: NativeThread; expiry: NodeJS.Timeout }[] = [];
  readonly #waiters: Waiter[] = [];
  #size = 0;
  #starting = 0;
  #stall: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(idleMs = 30_000) {
    this.#idleMs = idleMs;
  }

  get size(): number {
    return this.#size;
  }

  async use<T>(work: (thread: NativeThread) => Promise<T>): Promise<T> {
    const thread = await this.#take();
    try {
      return await work(thread);
    } finally {
      this.#give(thread);
    }
  }

  /** Work under way or waiting still finishes, and its threads then end. */
  async close(): Promise<void> {
    this.#closed = true;
    const idle = this.#idle.splice(0);
    for (const { expiry } of idle) clearTimeout(expiry);
    await Promise.all(idle.map(({ thread }) => this.#retire(thread)));
  }

  #take(): Promise<NativeThread> {
    // The most recent one, so that the others can expire.
    const idle = this.#idle.pop();
    if (idle) {
      clearTimeout(idle.expiry);
      return Promise.resolve(idle.thread);
    }
    return new Promise((resolve, reject) => {
      this.#waiters.push({ resolve, reject });
      this.#watch();
    });
  }

  #give(thread: NativeThread): void {
    clearTimeout(this.#stall);
    this.#stall = undefined;
    const waiter = thread.alive ? this.#waiters.shift() : undefined;
    if (waiter) waiter.resolve(thread);
    else if (this.#closed || !thread.alive) void this.#retire(thread);
    else this.#rest(thread);
    this.#watch();
  }

  #rest(thread: NativeThread): void {
    const expiry = setTimeout(() => {
      this.#idle.splice(this.#idle.indexOf(idle), 1);
      void this.#retire(thread);
    }, this.#idleMs).unref();
    const idle = { thread, expiry };
    this.#idle.push(idle);
  }

  #watch(): void {
    if (this.#waiters.length === 0 || this.#starting > 0) return;
    if (this.#size === 0) {
      void this.#grow();
      return;
    }
    this.#stall ??= setTimeout(() => {
      // After the replies that came in meanwhile: a busy main thread is no sign that the others are stuck.
      const stall = this.#stall;
      setImmediate(() => {
        if (this.#stall === stall) this.#double();
      });
    }, STALL_MS);
  }

  #double(): void {
    this.#stall = undefined;
    const more = Math.min(this.#waiters.length, this.#size, MOST_THREADS - this.#size);
    for (let count = 0; count < more; count++) void this.#grow();
  }

  async #grow(): Promise<void> {
    this.#size++;
    this.#starting++;
    try {
      this.#give(await NativeThread.start().finally(() => this.#starting--));
    } catch (error) {
      this.#size--;
      this.#waiters.shift()?.reject(error);
      this.#watch();
    }
  }

  #retire(thread: NativeThread): Promise<void> {
    this.#size--;
    return thread.stop();
  }
}
