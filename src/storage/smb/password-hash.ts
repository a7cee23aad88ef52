import { randomBytes, scrypt, timingSafeEqual } from 'node:crypto';
import pLimit from 'p-limit';
import { fingerprint } from '../../util/digest.js';
import { MiB } from '../../util/quantity.js';
import { RecentMap } from '../../util/recent-map.js';
import type { Secret } from '../../util/secret.js';

/** Part of the records' format. It takes 32 MiB, a block so large that allocators give it straight back. */
const COST = { N: 2 ** 15, r: 8, p: 1, maxmem: 64 * MiB };

const inTurn = pLimit(1);
/** By the password's fingerprint, so that each password costs one slow hash. */
const known = new RecentMap<string, string>(2000);

function derive(password: Secret, salt: Buffer): Promise<Buffer> {
  return inTurn(
    () =>
      new Promise<Buffer>((resolve, reject) =>
        scrypt(password.reveal(), salt, 32, COST, (error, key) => (error ? reject(error) : resolve(key))),
      ),
  );
}

/** Salted and slow, so that it can stand in a record. */
export async function hashPassword(password: Secret): Promise<string> {
  const key = fingerprint(password.reveal());
  const salt = randomBytes(16);
  const hash = known.get(key) ?? `scrypt:${salt.toString('hex')}:${(await derive(password, salt)).toString('hex')}`;
  known.set(key, hash);
  return hash;
}

export async function matchesHash(password: Secret, hash: string): Promise<boolean> {
  const key = fingerprint(password.reveal());
  if (known.get(key) === hash) return true;
  const [, salt, expected] = /^scrypt:([0-9a-f]{32}):([0-9a-f]{64})$/.exec(hash) ?? [];
  if (salt === undefined || expected === undefined) return false;
  const same = timingSafeEqual(await derive(password, Buffer.from(salt, 'hex')), Buffer.from(expected, 'hex'));
  if (same) known.set(key, hash);
  return same;
}
