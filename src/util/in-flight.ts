/** Lets callers who want the same thing at the same time share one run. Nothing is kept once it has ended. */
export class InFlight<T> {
  readonly #runs = new Map<string, Promise<T>>();

  has(key: string): boolean {
    return this.#runs.has(key);
  }

  run(key: string, work: () => Promise<T>): Promise<T> {
    const running = this.#runs.get(key) ?? work().finally(() => this.#runs.delete(key));
    this.#runs.set(key, running);
    return running;
  }
}
