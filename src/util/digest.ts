import { createHash, createHmac, randomBytes } from 'node:crypto';

const PROCESS_KEY = randomBytes(32);

/** Stands for a secret in this process' memory. Outside it, it means nothing. */
export function fingerprint(text: string): string {
  return createHmac('sha256', PROCESS_KEY).update(text).digest('base64');
}

/** A name that is safe anywhere, for any text. Records, scratch files and Leases are named by it, so it cannot change. */
export function digest(text: string, length = 32): string {
  return createHash('sha256').update(text).digest('hex').slice(0, length);
}
