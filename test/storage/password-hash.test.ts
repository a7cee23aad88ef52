import { scryptSync } from 'node:crypto';
import { expect, test } from 'vitest';
import { hashPassword, matchesHash } from '../../src/storage/smb/password-hash.js';
import { RecentMap } from '../../src/util/recent-map.js';
import { Secret } from '../../src/util/secret.js';

test("a hash in the records' format, from an earlier process, matches only its password", async () => {
  const salt = '07'.repeat(16);
  const key = scryptSync('pässword', Buffer.from(salt, 'hex'), 32, { N: 32768, r: 8, p: 1, maxmem: 2 ** 26 });
  const hash = `scrypt:${salt}:${key.toString('hex')}`;
  expect(await matchesHash(new Secret('password'), hash)).toBe(false);
  expect(await matchesHash(new Secret('pässword'), 'damaged')).toBe(false);
  expect(await matchesHash(new Secret('pässword'), hash)).toBe(true);
});

test('a new hash has that format', async () => {
  const [, salt = '', key] = (await hashPassword(new Secret('another'))).split(':');
  expect(key).toBe(scryptSync('another', Buffer.from(salt, 'hex'), 32, { N: 32768, maxmem: 2 ** 26 }).toString('hex'));
});

test('what is remembered of passwords is bounded', () => {
  const map = new RecentMap<string, number>(2).set('a', 1).set('b', 2).set('a', 3).set('c', 4);
  expect([...map.keys()]).toEqual(['a', 'c']);
});
