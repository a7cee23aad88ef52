import { createHash } from 'node:crypto';

/** A name that is safe anywhere, for any text. */
export function digest(text: string, length = 32): string {
  return createHash('sha256').update(text).digest('hex').slice(0, length);
}
