import { KiB, MiB } from '../../util/quantity.js';
import { nameInBootSector } from './boot-sector.js';
import { has, type Extent, type Sample } from './sample.js';

export interface Find {
  name: string;
  offset: number;
}

/** Any of `magic` at any of `at`, which count from the volume's start and may depend on its size. */
type Signature = [name: string, at: number[] | ((sizeBytes: number) => number[]), ...magic: string[]];

const MD = ['\xfc\x4e\x2b\xa9', '\xa9\x2b\x4e\xfc'];
const ZFS_UBERBLOCK = ['\x0c\xb1\xba\0\0\0\0\0', '\0\0\0\0\0\xba\xb1\x0c'];
const SWAP_HEADER_ENDS = [4, 8, 16, 32, 64].map((pageKiB) => pageKiB * KiB - 10);

const roundDown = (value: number, unit: number): number => value - (value % unit);
const hex = (digits: string): string => Buffer.from(digits, 'hex').toString('latin1');

/** Containers come first: a mirror's member also shows the file system inside it. */
const SIGNATURES: Signature[] = [
  // Superblock versions 1.1, 1.2, 1.0 and 0.90.
  [
    'a Linux RAID (mdraid) member',
    (size) => [0, 4 * KiB, roundDown(size - 8 * KiB, 4 * KiB), roundDown(size, 64 * KiB) - 64 * KiB],
    ...MD,
  ],
  ['an Intel RAID member', (size) => [size - KiB], 'Intel Raid ISM Cfg Sig. '],
  ['a DDF RAID member', (size) => [size - 512], hex('de11de11')],
  [
    'a DRBD device',
    (size) => [roundDown(size, 4 * KiB) - 4 * KiB + 60],
    ...['8374026b', '8374026c', '8374026d'].map(hex),
  ],
  ['an LVM physical volume', [0, 512, 1024, 1536], 'LABELONE'],
  ['a LUKS encrypted volume', [0], 'LUKS\xba\xbe'],
  ['a BitLocker encrypted volume', [3], '-FVE-FS-'],
  // BitLocker To Go poses as FAT32.
  ['a BitLocker encrypted volume', [424], hex('3bd66749292ed84a8399f6a339e3d001')],
  ['a bcache device', [4 * KiB + 24], hex('c68573f64e1a45ca8265f57f48ba6d81')],
  ['a Ceph BlueStore device', [0], 'bluestore block device'],
  ['an Oracle ASM disk', [32], 'ORCLDISK'],
  ['a Storage Spaces member', [0], 'SPACEDB '],
  ['a Windows dynamic disk', [6 * 512], 'PRIVHEAD'],
  ['a Stratis member', [512 + 4, 9 * 512 + 4], '!Stra0tis'],
  ['a VDO volume', [0], 'dmvdo001'],
  ['a dm-integrity volume', [0], 'integrt\0'],
  ['a dm-verity hash tree', [0], 'verity\0\0'],
  ['VMware VMFS', [MiB], hex('0dd001c0')],
  ['VMware VMFS', [2 * MiB], hex('5ef1ab2f')],
  ['XFS', [0], 'XFSB'],
  ['Btrfs', [64 * KiB + 64], '_BHRfS_M'],
  ['Linux swap', SWAP_HEADER_ENDS, 'SWAPSPACE2', 'SWAP-SPACE', 'S1SUSPEND', 'S2SUSPEND', 'ULSUSPEND'],
  ['exFAT', [3], 'EXFAT   '],
  ['FAT32', [0x52], 'FAT32   '],
  ['FAT', [0x36], 'FAT12   ', 'FAT16   ', 'FAT     '],
  ['an ISO 9660 image', [32 * KiB + 1], 'CD001'],
  ['UDF', [32 * KiB + 1], 'BEA01'],
  ['bcachefs', [4 * KiB + 24], hex('c68573f666ce90a9d96a60cf803df7ef')],
  ['F2FS', [KiB], hex('1020f5f2')],
  ['EROFS', [KiB], hex('e2e1f5e0')],
  ['SquashFS', [0], 'hsqs'],
  ['JFS', [32 * KiB], 'JFS1'],
  ['ReiserFS', [8 * KiB + 52, 64 * KiB + 52], 'ReIsEr'],
  ['OCFS2', [KiB, 2 * KiB, 4 * KiB, 8 * KiB], 'OCFSV2'],
  ['GFS2', [64 * KiB], hex('01161970')],
  ['UFS', [8 * KiB + 1372, 64 * KiB + 1372], hex('54190100'), hex('19015419')],
  ['HFS+', [KiB], 'H+\0\x04', 'HX\0\x05'],
  ['APFS', [32], 'NXSB'],
  ['a QCOW disk image', [0], 'QFI\xfb'],
  ['a VHDX disk image', [0], 'vhdxfile'],
];

/** What a volume that fills `volume` would be, other than NTFS or ReFS. The likeliest comes first. */
export function findSignatures(sample: Sample, volume: Extent): Find[] {
  const finds = SIGNATURES.flatMap(([name, at, ...magics]) =>
    (Array.isArray(at) ? at : at(volume.sizeBytes))
      .map((relative) => ({ name, offset: volume.offset + relative }))
      .filter(({ offset }) => magics.some((magic) => has(sample.bytes(offset, magic.length), 0, magic))),
  );
  const ext = extVersion(sample.bytes(volume.offset + KiB, 512));
  return ext ? [...finds, { name: ext, offset: volume.offset + KiB }] : finds;
}

/** Names a volume by the backups and records that outlive its first sectors, wherever they lie. */
export function findRemains(sample: Sample): string | undefined {
  for (const { bytes } of sample.usedBlocks()) {
    const name = remainsIn(bytes);
    if (name) return name;
  }
  return undefined;
}

function remainsIn(block: Buffer): string | undefined {
  const startsWith = (...magics: string[]): boolean => magics.some((magic) => has(block, 0, magic));
  // ZFS has no one superblock: any slot of its four rings of uberblocks may be the only one in use.
  if (startsWith(...ZFS_UBERBLOCK)) return 'a ZFS pool member';
  if (startsWith(...MD)) return 'a Linux RAID (mdraid) member';
  if (startsWith('SKUL\xba\xbe')) return 'a damaged LUKS encrypted volume';
  if (startsWith('-FVE-FS-') || has(block, 3, '-FVE-FS-')) return 'a damaged BitLocker encrypted volume';
  if (has(block, 4, ' LVM2 x[5A%r0N*>')) return 'a damaged LVM physical volume';
  // A record of the master file table, by its mark and the offset of its update sequence.
  if (startsWith('FILE\x30\0', 'FILE\x2a\0')) return 'damaged NTFS';
  // The superblock, checkpoints and tree pages of ReFS 3.
  if (startsWith('SUPB', 'CHKP', 'MSB+') && block.readUInt32LE(4) <= 2) return 'damaged ReFS';
  if (startsWith('XFSB', 'XAGF\0\0\0\x01', 'XAGI\0\0\0\x01')) return 'damaged XFS';
  if (has(block, 64, '_BHRfS_M')) return 'damaged Btrfs';
  const name = nameInBootSector(block) ?? extVersion(block);
  return name && `damaged ${name}`;
}

function extVersion(superblock: Buffer): string | undefined {
  // Two bytes of magic turn up in random data, so the block size and the revision must make sense too.
  const sound = has(superblock, 0x38, '\x53\xef') && superblock.readUInt32LE(0x18) <= 6;
  if (!sound || superblock.readUInt32LE(0x4c) > 1) return undefined;
  const hasJournal = (superblock.readUInt32LE(0x5c) & 0x4) !== 0;
  const beyondExt3 = (superblock.readUInt32LE(0x60) & ~0x1f) !== 0 || (superblock.readUInt32LE(0x64) & ~0x7) !== 0;
  if (beyondExt3) return 'ext4';
  return hasJournal ? 'ext3' : 'ext2';
}
