import { execFileSync } from 'node:child_process';
import { closeSync, mkdtempSync, openSync, readSync, rmSync, statSync } from 'node:fs';
import { truncateSync, writeFileSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { examineDisk, examinePartition } from '../../src/host/contents/index.js';
import { toolOrSkip } from '../support/tools.js';

const KiB = 2 ** 10;
const MiB = 2 ** 20;
const SIZE = 320 * MiB;
const PROGRAMS = 'mke2fs mkfs.xfs mkntfs cryptsetup mkfs.btrfs mkswap mkfs.fat mdadm blkid sgdisk sfdisk fdisk';
const tools = Object.fromEntries(PROGRAMS.split(' ').map((name) => [name, toolOrSkip('disk image', name)]));

let folder, image, file;

const run = (command, input = '') => {
  const [program, ...options] = command.split(' ');
  return execFileSync(tools[program], [...options, image], { input, encoding: 'utf8', stdio: 'pipe' });
};
const write = (offset, data) => {
  const bytes = Buffer.from(data, 'latin1');
  writeSync(file, bytes, 0, bytes.length, offset);
};
const wipe = (offset, length) => write(offset, Buffer.alloc(length));
const foreign = (name) => ({ kind: 'foreign', name: expect.stringMatching(name) });

/** Reads a disk that has the image at `start`, and zeros before it. */
const reader = (start) => async (offset, length) => {
  const bytes = Buffer.alloc(length);
  const skip = Math.max(0, start - offset);
  if (skip < length) readSync(file, bytes, skip, length - skip, offset + skip - start);
  return bytes;
};
const asDisk = (style = 'RAW', { start = 0, sectorBytes = 512 } = {}) =>
  examineDisk(reader(start), { sizeBytes: start + statSync(image).size, sectorBytes, style });
const asPartition = () =>
  examinePartition(reader(MiB), { offset: MiB, sizeBytes: statSync(image).size, sectorBytes: 512 });

const NTFS = 'mkntfs --force --fast';
const luks = (type) => `cryptsetup luksFormat -q --type ${type} --pbkdf pbkdf2 --pbkdf-force-iterations 1000 -d -`;

/** pvcreate and mdadm write only to block devices, so these are built here, and the real readers vouch for them. */
function lvmLabel() {
  const label = Buffer.alloc(512);
  label.write('LABELONE\x01');
  label.write(`\x20\0\0\0LVM2 001${'a'.repeat(32)}`, 20);
  label.writeUInt32LE(~crc32(label.subarray(20), ~0xf597a6cf >>> 0) >>> 0, 16);
  return label;
}

function mdSuperblock(major, offset) {
  const block = Buffer.alloc(4 * KiB);
  block.writeUInt32LE(0xa92b4efc, 0);
  block.writeUInt32LE(major, 4);
  if (major === 0) block.writeUInt32LE(90, 8);
  else block.writeBigUInt64LE(BigInt(offset / 512), 144);
  return block;
}

describe.skipIf(Object.values(tools).includes(undefined))('the blank proof on images made by real tools', () => {
  beforeEach(() => {
    folder = mkdtempSync(join(tmpdir(), 'wincsi-image-'));
    image = join(folder, 'image');
    writeFileSync(image, '');
    truncateSync(image, SIZE);
    file = openSync(image, 'r+');
  });
  afterEach(() => {
    closeSync(file);
    rmSync(folder, { recursive: true });
  });

  async function expectEverywhere(name) {
    expect(await asPartition()).toEqual(foreign(name));
    // Windows takes a boot sector for an MBR.
    for (const style of ['RAW', 'MBR']) expect(await asDisk(style)).toEqual(foreign(name));
    for (const start of [63 * 512, ...[1, 16, 17, 32, 33, 128, 129].map((n) => n * MiB)]) {
      expect(await asDisk('GPT', { start }), `at ${start}`).toEqual(foreign(name));
    }
  }

  it.each([
    ['mke2fs -t ext2', /^ext2/],
    ['mke2fs -t ext3', /^ext3/],
    ['mke2fs -t ext4', /^ext4/],
    ['mke2fs -t ext4 -O ^has_journal', /^ext4/],
    ['mkfs.xfs', /^XFS/],
    ['mkfs.btrfs', /^Btrfs/],
    [luks('luks1'), /^a LUKS/],
    [luks('luks2'), /^a LUKS/],
    ['mkswap', /swap/],
    ['mkswap --pagesize 65536', /swap/],
    ['mkfs.fat -F 16', /^FAT/],
    ['mkfs.fat -F 32', /^FAT32/],
  ])('names the work of %s', async (command, name) => {
    run(command, 'passphrase');
    await expectEverywhere(name);
  });

  it.each([
    ['LVM2_member', /LVM/, 512, lvmLabel()],
    ['ceph_bluestore', /Ceph/, 0, 'bluestore block device'],
    ['VMFS_volume_member', /VMFS/, MiB, '\x0d\xd0\x01\xc0'],
    ['VMFS', /VMFS/, 2 * MiB, '\x5e\xf1\xab\x2f'],
    ['iso9660', /ISO 9660/, 32 * KiB, '\x01CD001\x01'],
    ['vdo', /VDO/, 0, 'dmvdo001'],
    ['f2fs', /F2FS/, KiB, '\x10\x20\xf5\xf2\x01'],
  ])('names what blkid calls %s', async (type, name, offset, data) => {
    write(offset, data);
    expect(run('blkid --probe -o value -s TYPE').trim()).toBe(type);
    await expectEverywhere(name);
  });

  it.each([
    ['0.90', 0, SIZE - 64 * KiB],
    ['1.0', 1, SIZE - 8 * KiB],
    ['1.1', 1, 0],
    ['1.2', 1, 4 * KiB],
  ])('names an mdraid %s member, not the NTFS inside it', async (version, major, offset) => {
    truncateSync(image, SIZE - MiB);
    run(NTFS);
    truncateSync(image, SIZE);
    write(offset, mdSuperblock(major, offset));
    expect(run(`mdadm --examine --metadata=${version}`)).toContain(`Version : ${version}`);
    expect(await asPartition()).toEqual(foreign(/mdraid/));
    expect(await asDisk()).toEqual(foreign(/mdraid/));
  });

  it.each([
    ['mke2fs -t ext4 -b 4096', 'damaged ext4'],
    ['mkfs.xfs', 'damaged XFS'],
    [luks('luks2'), 'a damaged LUKS encrypted volume'],
  ])('names what is left of %s without its first sectors', async (command, name) => {
    run(command, 'passphrase');
    wipe(0, command === 'mkfs.xfs' ? 512 : 4 * KiB);
    expect(await asDisk()).toEqual({ kind: 'foreign', name });
  });

  describe('NTFS', () => {
    beforeEach(() => void run(NTFS));

    it('belongs to Windows in a partition, and is foreign without one', async () => {
      expect(await asPartition()).toEqual({ kind: 'windows', name: 'NTFS' });
      for (const start of [0, 63 * 512, MiB, 16 * MiB, 129 * MiB]) {
        expect(await asDisk('MBR', { start })).toEqual(foreign(/^NTFS that lacks its partition table$/));
      }
    });

    it.each(['--cluster-size 65536', '--cluster-size 131072', '--sector-size 4096'])(
      'is intact with %s',
      async (option) => {
        run(`${NTFS} ${option}`);
        expect(await asPartition()).toEqual({ kind: 'windows', name: 'NTFS' });
      },
    );

    it('still belongs to Windows in a grown partition, or over an older signature', async () => {
      truncateSync(image, 2 * SIZE);
      write(64 * KiB + 64, '_BHRfS_M');
      expect(await asPartition()).toEqual({ kind: 'windows', name: 'NTFS' });
    });

    it.each([
      ['only the backup boot sector is left', () => wipe(0, 8 * MiB)],
      ['only MFT records are left', () => [0, SIZE - 512].forEach((offset) => wipe(offset, 512))],
      ['its first MFT record is gone', () => wipe(16 * KiB, KiB)],
      ['the boot mark is gone', () => wipe(510, 2)],
      ['the geometry is gone', () => wipe(11, 3)],
      ['the partition is cut short', () => truncateSync(image, SIZE / 2)],
    ])('is damaged when %s', async (_, damage) => {
      damage();
      expect(await asPartition()).toEqual({ kind: 'foreign', name: 'damaged NTFS' });
      expect(await asDisk()).toEqual({ kind: 'foreign', name: 'damaged NTFS' });
    });
  });

  describe('partition tables', () => {
    const HIDDEN = foreign(/partitions that Windows does not show/);

    it.each([
      ['GPT', 'sgdisk --clear', '', 512],
      ['GPT', 'sgdisk --new 1:0:+15M --typecode 1:0c01', '', 512],
      ['GPT', 'fdisk --sector-size 4096', 'g\nw\n', 4096],
      ['MBR', 'sfdisk', 'label: dos\n', 512],
    ])('sets aside the %s of %s, but not on a RAW disk', async (style, command, input, sectorBytes) => {
      run(command, input);
      expect(await asDisk(style, { sectorBytes })).toEqual({ kind: 'blank' });
      expect((await asDisk('RAW', { sectorBytes })).kind).toBe('unknown');
    });

    it.each([512 + 92, 34 * 512, SIZE - 33 * 512 - 1, SIZE - 1])('sees a byte at %i, beside a GPT', async (offset) => {
      run('sgdisk --clear');
      write(offset, 'x');
      expect(await asDisk('GPT')).toEqual({ kind: 'unknown', offset });
    });

    it('sets aside the backup GPT of a disk that has grown', async () => {
      truncateSync(image, 18 * MiB);
      run('sgdisk --clear');
      truncateSync(image, SIZE);
      expect(await asDisk('GPT')).toEqual({ kind: 'blank' });
    });

    it('refuses a GPT that lists a partition, even by its backup alone or in other sectors', async () => {
      run('sgdisk --new 1:64M:+8M');
      expect(await asDisk('GPT')).toEqual(HIDDEN);
      expect(await asDisk('RAW', { sectorBytes: 4096 })).toEqual(HIDDEN);
      wipe(0, MiB);
      for (const style of ['RAW', 'MBR', 'GPT']) expect(await asDisk(style)).toEqual(HIDDEN);
    });

    it('refuses an MBR that lists a partition', async () => {
      run('sfdisk', 'label: dos\n64M,8M,83\n');
      for (const style of ['RAW', 'MBR', 'GPT']) expect(await asDisk(style)).toEqual(HIDDEN);
    });
  });
});
