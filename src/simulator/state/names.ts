import { createHash } from 'node:crypto';

export function sameName(a: string | undefined, b: string | undefined): boolean {
  return a !== undefined && a.toLowerCase() === b?.toLowerCase();
}

/** The key of a record that is `name` in some case. */
export function keyOf(record: object | undefined, name: string): string | undefined {
  return Object.keys(record ?? {}).find((key) => sameName(key, name));
}

/** Hex digits that are the same in every process, for what host.json leaves out. */
export function stableHex(seed: string, digits: number): string {
  return createHash('sha256').update(seed).digest('hex').slice(0, digits);
}

export function stableGuid(seed: string): string {
  return stableHex(seed, 32).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}
