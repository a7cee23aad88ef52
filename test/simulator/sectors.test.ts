import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import type { Content, DiskState } from '../../src/simulator/index.js';
import { MiB } from '../../src/util/quantity.js';
import { toolOrSkip } from '../support/tools.js';
import { GUID, ntfsDisk, outcome, start } from './node.js';

test.each<[Content, RegExp]>([
  ['blank', /blank/],
  ['ntfs', /windows.*NTFS/],
  ['refs', /windows.*ReFS/],
  ['ext4', /ext4/],
  ['xfs', /XFS/],
  ['lvm', /LVM/],
  ['luks', /LUKS/],
  ['bitlocker', /BitLocker/],
  ['damaged-ntfs', /damaged NTFS/],
  ['data', /unknown/],
  ['data-at-end', /unknown/],
])('%s is in the sectors of a bare disk and of a partition, offline too', async (content, name) => {
  const { host } = await start({ disks: [{ content, offline: true }, ntfsDisk({ offline: true }, { content })] });
  const [bare, partitioned] = await host.disk.list();
  const [, partition] = await host.disk.partitions('D');
  // On a bare disk, even Windows' own file systems are foreign.
  expect(JSON.stringify(await host.disk.examine(bare!))).toMatch(name.source.replace('windows.*', ''));
  expect(JSON.stringify(await host.disk.examine(partitioned!, partition))).toMatch(name);
});

test('a read must be whole sectors of a readable disk that is there', async () => {
  const { machine } = await start({
    disks: [
      { path: 'a', sizeBytes: 4 * MiB, content: 'data-at-end' },
      { path: 'b', unreadable: true },
      { path: 'c', attached: false },
      { path: 'd', logicalSectorSize: 4096 },
    ],
  });
  const reads = [
    ['a', 1, 512],
    ['a', 0, 100],
    ['a', 4 * MiB, 512],
    ['b', 0, 512],
    ['c', 0, 512],
    ['d', 0, 512],
  ] as const;
  expect(
    await Promise.all(reads.map(([path, offset, length]) => outcome(machine.readSectors(path, offset, length)))),
  ).toEqual([87, 87, 27, 1117, 2, 87]);
  expect((await machine.readSectors('A', 3 * MiB - 512, 1024)).findIndex(Boolean)).toBe(512);
});

const partx = process.platform === 'linux' ? toolOrSkip('partition table', 'partx') : undefined;

describe.skipIf(!partx)("util-linux's partx reads the tables", () => {
  async function listed(style: DiskState['style'], wipe = 0) {
    const node = await start({ disks: [ntfsDisk({ path: 'd', style, sizeBytes: 24 * MiB }, { sizeBytes: 6 * MiB })] });
    const image = await node.machine.readSectors('d', 0, 24 * MiB);
    fs.writeFileSync(node.at('image'), image.fill(0, 512, 512 + wipe));
    const text = execFileSync(partx!, [
      '--raw',
      '--noheadings',
      '--output',
      'START,SECTORS,TYPE,UUID',
      node.at('image'),
    ]);
    return String(text).trim().split('\n');
  }
  const data = `34816 12288 ebd0a0a2-b9e5-4433-87c0-68b6b72699c7 ${GUID}`;

  test('the primary GPT', async () =>
    expect(await listed('GPT')).toEqual([expect.stringMatching(/^2048 32768 e3c9e316-/), data]));
  test('the backup GPT', async () => expect((await listed('GPT', 33 * 512))[1]).toBe(data));
  test('an MBR', async () => expect((await listed('MBR'))[1]).toMatch(/^34816 12288 0x7 /));
});
