import { MiB } from '../../util/quantity.js';
import type { Content } from '../state/host-state.js';
import type { Window } from './window.js';

/** Repeated, it spells no known signature. */
const DATA = 0xa7;

function sector(write: (bytes: Buffer) => void): Buffer {
  const bytes = Buffer.alloc(512);
  write(bytes);
  return bytes;
}

function bootSector(jump: number, name: string, sectorSize: number): Buffer {
  return sector((bytes) => {
    bytes.set([0xeb, jump, 0x90]);
    bytes.write(name, 3, 'latin1');
    bytes.writeUInt16LE(sectorSize, 11);
    bytes[13] = 4096 / sectorSize;
    bytes[21] = 0xf8;
    bytes.writeUInt16BE(0x55aa, 510);
  });
}

function drawNtfs(window: Window, size: number, sectorSize: number, recordMark: string): void {
  const mftCluster = 4;
  const boot = bootSector(0x52, 'NTFS    ', sectorSize);
  boot.writeBigUInt64LE(BigInt(Math.max(0, Math.floor(size / sectorSize) - 1)), 40);
  boot.writeBigUInt64LE(BigInt(mftCluster), 48);
  boot.writeBigUInt64LE(2n, 56);
  boot.writeInt8(-10, 64);
  window.put(0, boot);
  window.put(size - sectorSize, boot);
  window.put(mftCluster * 4096, Buffer.from(recordMark));
}

function ext4Superblock(size: number): Buffer {
  return sector((bytes) => {
    const blocks = Math.floor(size / 4096);
    bytes.writeUInt32LE(Math.floor(blocks / 4) % 2 ** 32, 0);
    bytes.writeUInt32LE(blocks % 2 ** 32, 4);
    bytes.writeUInt32LE(2, 24);
    bytes.writeUInt16LE(0xef53, 56);
    bytes.writeUInt16LE(1, 58);
    bytes.writeUInt32LE(1, 76);
    // A journal, extents and 64-bit block numbers are what tell ext4 from ext2 and ext3.
    bytes.writeUInt32LE(0x3c, 92);
    bytes.writeUInt32LE(0x2c2, 96);
    bytes.writeUInt32LE(0x6b, 100);
  });
}

const refsHeader = (size: number, sectorSize: number): Buffer =>
  sector((bytes) => {
    bytes.write('ReFS', 3);
    bytes.write('FSRS', 16);
    bytes.writeUInt16LE(512, 20);
    bytes.writeBigUInt64LE(BigInt(Math.floor(size / sectorSize)), 24);
    bytes.writeUInt32LE(sectorSize, 32);
    bytes.writeUInt32LE(4096 / sectorSize, 36);
  });

const xfsSuperblock = (size: number): Buffer =>
  sector((bytes) => {
    bytes.write('XFSB');
    bytes.writeUInt32BE(4096, 4);
    bytes.writeBigUInt64BE(BigInt(Math.floor(size / 4096)), 8);
  });

const lvmLabel = (): Buffer =>
  sector((bytes) => {
    bytes.write('LABELONE');
    bytes.writeBigUInt64LE(1n, 8);
    bytes.writeUInt32LE(32, 20);
    bytes.write('LVM2 001', 24);
  });

const DRAWINGS: Record<Content, (window: Window, size: number, sectorSize: number) => void> = {
  blank: () => undefined,
  ntfs: (window, size, sectorSize) => drawNtfs(window, size, sectorSize, 'FILE'),
  'damaged-ntfs': (window, size, sectorSize) => drawNtfs(window, size, sectorSize, 'BAAD'),
  refs: (window, size, sectorSize) => window.put(0, refsHeader(size, sectorSize)),
  bitlocker: (window, _, sectorSize) => window.put(0, bootSector(0x58, '-FVE-FS-', sectorSize)),
  ext4: (window, size) => window.put(1024, ext4Superblock(size)),
  xfs: (window, size) => window.put(0, xfsSuperblock(size)),
  lvm: (window) => window.put(512, lvmLabel()),
  luks: (window) => window.put(0, Buffer.from('LUKS\xba\xbe\x00\x02', 'latin1')),
  data: (window, size) => window.fill(0, size, DATA),
  'data-at-end': (window, size) => window.fill(Math.max(0, size - MiB), Math.min(size, MiB), DATA),
};

/** Draws what a bare disk or a partition of this size holds, from offset 0. */
export function drawContent(window: Window, content: Content, size: number, sectorSize: number): void {
  DRAWINGS[content](window, size, sectorSize);
}
