import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createHost } from '../../src/host/index.js';
import { openSimulator } from '../../src/simulator/index.js';

const GiB = 2 ** 30;
const foreign = (name) => ({ kind: 'foreign', name: expect.stringMatching(name) });

async function examine(state) {
  const dir = mkdtempSync(join(tmpdir(), 'wincsi-contents-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const machine = await openSimulator(dir);
  machine.edit((host) => (host.disks = [{ number: 1, uniqueId: 'a', sizeBytes: 2 * GiB, offline: true, ...state }]));
  const { disk } = createHost(machine);
  const partition = (await disk.partitions('a')).find(({ role }) => role === 'data');
  return disk.examine(await disk.get('a'), partition).finally(() => machine.close());
}

describe('the blank proof on simulated disks', () => {
  it.each([
    ['blank', { kind: 'blank' }],
    ['ntfs', foreign(/^NTFS that lacks/), { kind: 'windows', name: 'NTFS' }],
    ['refs', foreign(/^ReFS that lacks/), { kind: 'windows', name: 'ReFS' }],
    ['ext4', foreign(/^ext4$/)],
    ['xfs', foreign(/^XFS$/)],
    ['lvm', foreign(/LVM/)],
    ['luks', foreign(/LUKS/)],
    ['bitlocker', foreign(/BitLocker/)],
    ['damaged-ntfs', foreign(/^damaged NTFS$/)],
    ['data', { kind: 'unknown' }],
    ['data-at-end', { kind: 'unknown' }],
  ])('knows %s', async (content, bare, inPartition = bare) => {
    expect(await examine({ style: 'RAW', content })).toMatchObject(bare);
    const partitions = [{ type: 'basic', sizeBytes: GiB, content }];
    expect(await examine({ style: 'GPT', partitions })).toMatchObject(inPartition);
  });

  it.each([
    { style: 'MBR' },
    { style: 'GPT' },
    { style: 'GPT', partitions: [{ type: 'reserved', sizeBytes: 16 * 2 ** 20 }] },
  ])('finds %j blank', async (state) => {
    expect(await examine(state)).toEqual({ kind: 'blank' });
  });

  it('fails on a disk that cannot be read', async () => {
    await expect(examine({ unreadable: true })).rejects.toMatchObject({ code: 1117 });
  });
});
