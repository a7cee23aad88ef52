import { createHash } from 'node:crypto';

/** The same choices for the same seed. */
export class Random {
  #count = 0;

  constructor(private readonly seed: string) {}

  below(limit: number): number {
    return createHash('md5').update(`${this.seed} ${this.#count++}`).digest().readUInt32BE() % limit;
  }

  oneIn(odds: number): boolean {
    return this.below(odds) === 0;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)]!;
  }

  shuffled<T>(items: readonly T[]): T[] {
    const rest = [...items];
    return items.map(() => rest.splice(this.below(rest.length), 1)[0]!);
  }
}
