import { createHmac, randomBytes, scrypt, timingSafeEqual } from 'node:crypto';
import { promisify } from 'node:util';
import type { Credential, Secret } from '../util/secret.js';

const REJECTION_MEMORY_MS = 15 * 60_000;
const MOST_REMEMBERED = 2000;

const slowHash = promisify<string, Buffer, number, Buffer>(scrypt);

export function sameAccount(a: string, b: string): boolean {
  return a === b || a.toLowerCase() === b.toLowerCase();
}

export function sameCredential(a: Credential, b: Credential): boolean {
  return sameAccount(a.user, b.user) && a.password.equals(b.password);
}

function remember<T>(memory: Map<string, T>, key: string, value: T): void {
  memory.delete(key);
  memory.set(key, value);
  const [oldest] = memory.keys();
  if (memory.size > MOST_REMEMBERED && oldest !== undefined) memory.delete(oldest);
}

/** What is known about passwords, kept without the passwords themselves. */
export class Passwords {
  readonly #key = randomBytes(32);
  readonly #hashes = new Map<string, string>();
  readonly #rejections = new Map<string, { error: unknown; at: number; lasting: boolean }>();

  /** Salted and slow, so that it can stand in a record. */
  async hash(password: Secret): Promise<string> {
    const key = this.#fingerprint(password.reveal());
    const known = this.#hashes.get(key);
    if (known !== undefined) return known;
    const salt = randomBytes(16);
    const hash = `scrypt:${salt.toString('hex')}:${(await slowHash(password.reveal(), salt, 32)).toString('hex')}`;
    remember(this.#hashes, key, hash);
    return hash;
  }

  async matches(password: Secret, hash: string): Promise<boolean> {
    const key = this.#fingerprint(password.reveal());
    if (this.#hashes.get(key) === hash) return true;
    const [, salt, expected] = /^scrypt:([0-9a-f]{32}):([0-9a-f]{64})$/.exec(hash) ?? [];
    if (salt === undefined || expected === undefined) return false;
    const same = timingSafeEqual(
      await slowHash(password.reveal(), Buffer.from(salt, 'hex'), 32),
      Buffer.from(expected, 'hex'),
    );
    if (same) remember(this.#hashes, key, hash);
    return same;
  }

  /**
   * Every node retrying a bad password would lock a domain account out.
   * A rejection is not `lasting` when it is the account's state that is wrong, which can pass with the same password.
   */
  noteRejected(server: string, credential: Credential, error: unknown, lasting: boolean): void {
    remember(this.#rejections, this.#logon(server, credential), { error, at: Date.now(), lasting });
  }

  noteAccepted(server: string, credential: Credential): void {
    this.#rejections.delete(this.#logon(server, credential));
  }

  /** The server's earlier answer. kubelet gets a new try after 15 minutes; repair, which nobody watches, never repeats a wrong password. */
  rejection(server: string, credential: Credential, repairing: boolean): unknown {
    const rejection = this.#rejections.get(this.#logon(server, credential));
    return rejection && ((repairing && rejection.lasting) || Date.now() - rejection.at < REJECTION_MEMORY_MS)
      ? rejection.error
      : undefined;
  }

  #logon(server: string, { user, password }: Credential): string {
    return this.#fingerprint(JSON.stringify([server, user.toLowerCase(), password.reveal()]));
  }

  #fingerprint(text: string): string {
    return createHmac('sha256', this.#key).update(text).digest('base64');
  }
}
