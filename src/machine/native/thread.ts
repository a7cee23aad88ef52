import { Worker } from 'node:worker_threads';
import { packageFile } from '../../util/package.js';
import { koffi, koffiFile, type NativeArgument, type NativeFunction } from './koffi.js';

export interface Outcome {
  result: number;
  /** errno or GetLastError, as it was right after the call. It means something only if the result says so. */
  error: number;
}

type Reply = (Outcome & { args: NativeArgument[] }) | { failure: string };

/** A thread of its own for C calls that block, one at a time. It keeps the process alive only during a call. */
export class NativeThread {
  readonly #worker: Worker;
  #waiter: { resolve(reply: unknown): void; reject(error: Error): void } | undefined;
  #death: Error | undefined;

  static async start(): Promise<NativeThread> {
    const thread = new NativeThread();
    await thread.#nextMessage();
    return thread;
  }

  private constructor() {
    // Loaded here first, so that the library stays in memory when the last thread ends.
    koffi();
    this.#worker = new Worker(packageFile('assets', 'native-thread.cjs'), {
      workerData: { koffi: koffiFile() },
      execArgv: [],
      env: {},
      resourceLimits: { maxYoungGenerationSizeMb: 1 },
    });
    this.#worker.on('message', (reply) => this.#waiter?.resolve(reply));
    this.#worker.on('error', (error) => this.#died(error));
    this.#worker.on('exit', () => this.#died(new Error('A thread for system calls has ended.')));
  }

  get alive(): boolean {
    return this.#death === undefined;
  }

  /** What the function writes into a byte array arrives in the caller's array. */
  async call({ library, prototype }: NativeFunction, ...args: NativeArgument[]): Promise<Outcome> {
    if (this.#death) throw this.#death;
    if (this.#waiter) throw new Error('A NativeThread makes one call at a time.');
    this.#worker.postMessage({ library, prototype, args });
    const reply = (await this.#nextMessage()) as Reply;
    if ('failure' in reply) throw new Error(`Cannot call ${prototype}: ${reply.failure}`);
    args.forEach((arg, index) => {
      if (arg instanceof Uint8Array) arg.set(reply.args[index] as Uint8Array);
    });
    return { result: reply.result, error: reply.error };
  }

  /** Waits for a call under way, which nothing can interrupt. */
  async stop(): Promise<void> {
    await this.#worker.terminate();
  }

  async #nextMessage(): Promise<unknown> {
    this.#worker.ref();
    try {
      return await new Promise((resolve, reject) => (this.#waiter = { resolve, reject }));
    } finally {
      this.#waiter = undefined;
      this.#worker.unref();
    }
  }

  #died(error: Error): void {
    this.#death ??= error;
    this.#waiter?.reject(error);
  }
}
