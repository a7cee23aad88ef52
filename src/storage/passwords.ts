import { fingerprint } from '../util/digest.js';
import { RecentMap } from '../util/recent-map.js';
import type { Credential } from '../util/secret.js';

const REJECTION_MEMORY_MS = 15 * 60_000;
const MOST_REMEMBERED = 2000;

export function sameAccount(a: string, b: string): boolean {
  return a === b || a.toLowerCase() === b.toLowerCase();
}

export function sameCredential(a: Credential, b: Credential): boolean {
  return sameAccount(a.user, b.user) && a.password.equals(b.password);
}

/** The passwords that servers have rejected, kept without the passwords themselves. */
export class Passwords {
  readonly #rejections = new RecentMap<string, { error: unknown; at: number; lasting: boolean }>(MOST_REMEMBERED);

  /**
   * Every node retrying a bad password would lock a domain account out.
   * A rejection is not `lasting` when it is the account's state that is wrong, which can pass with the same password.
   */
  noteRejected(server: string, credential: Credential, error: unknown, lasting: boolean): void {
    this.#rejections.set(this.#logon(server, credential), { error, at: Date.now(), lasting });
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
    return fingerprint(JSON.stringify([server, user.toLowerCase(), password.reveal()]));
  }
}
