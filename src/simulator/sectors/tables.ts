import { crc32 } from 'node:zlib';
import { type Disk, GPT_TYPES, MBR_TYPES } from '../state/disks.js';
import { stableGuid } from '../state/names.js';
import type { Window } from './window.js';

const GPT_ENTRIES = 128;
const GPT_ENTRY_BYTES = 128;
const GPT_HEADER_BYTES = 92;
const MOST_MBR_SECTORS = 0xffffffff;

interface MbrEntry {
  type: number;
  first: number;
  count: number;
}

function masterBootRecord(sectorSize: number, signature: number, entries: MbrEntry[]): Buffer {
  const bytes = Buffer.alloc(sectorSize);
  bytes.writeUInt32LE(signature, 440);
  for (const [index, { type, first, count }] of entries.slice(0, 4).entries()) {
    const at = 446 + 16 * index;
    bytes.set([0, 0, 2, 0, type, 0xfe, 0xff, 0xff], at);
    bytes.writeUInt32LE(Math.min(first, MOST_MBR_SECTORS), at + 8);
    bytes.writeUInt32LE(Math.min(count, MOST_MBR_SECTORS), at + 12);
  }
  bytes.writeUInt16BE(0x55aa, 510);
  return bytes;
}

/** The first three groups of a GUID are stored little-endian. */
function guidBytes(guid: string): Buffer {
  const hex = guid.replaceAll('-', '');
  if (!/^[0-9a-f]{32}$/.test(hex)) return guidBytes(stableGuid(guid));
  const bytes = Buffer.from(hex, 'hex');
  bytes.subarray(0, 4).reverse();
  bytes.subarray(4, 8).swap16();
  return bytes;
}

function gptEntries({ partitions, sectorSize }: Disk): Buffer {
  const bytes = Buffer.alloc(GPT_ENTRIES * GPT_ENTRY_BYTES);
  for (const [index, { type, guid, offset, size }] of partitions.slice(0, GPT_ENTRIES).entries()) {
    const entry = bytes.subarray(index * GPT_ENTRY_BYTES);
    guidBytes(GPT_TYPES[type]).copy(entry, 0);
    guidBytes(guid).copy(entry, 16);
    entry.writeBigUInt64LE(BigInt(Math.floor(offset / sectorSize)), 32);
    entry.writeBigUInt64LE(BigInt(Math.floor((offset + size) / sectorSize) - 1), 40);
  }
  return bytes;
}

function drawGpt(window: Window, disk: Disk): void {
  const { sectorSize } = disk;
  const entries = gptEntries(disk);
  const span = entries.length / sectorSize;
  const last = Math.max(Math.floor(disk.size / sectorSize) - 1, 2 * span + 2);
  window.put(0, masterBootRecord(sectorSize, 0, [{ type: 0xee, first: 1, count: last }]));
  const primary = { own: 1, other: last, table: 2 };
  const backup = { own: last, other: 1, table: last - span };
  for (const { own, other, table } of [primary, backup]) {
    const header = Buffer.alloc(sectorSize);
    header.write('EFI PART');
    header.writeUInt32LE(0x10000, 8);
    header.writeUInt32LE(GPT_HEADER_BYTES, 12);
    header.writeBigUInt64LE(BigInt(own), 24);
    header.writeBigUInt64LE(BigInt(other), 32);
    header.writeBigUInt64LE(BigInt(2 + span), 40);
    header.writeBigUInt64LE(BigInt(last - span - 1), 48);
    guidBytes(disk.guid).copy(header, 56);
    header.writeBigUInt64LE(BigInt(table), 72);
    header.writeUInt32LE(GPT_ENTRIES, 80);
    header.writeUInt32LE(GPT_ENTRY_BYTES, 84);
    header.writeUInt32LE(crc32(entries), 88);
    header.writeUInt32LE(crc32(header.subarray(0, GPT_HEADER_BYTES)), 16);
    window.put(own * sectorSize, header);
    window.put(table * sectorSize, entries);
  }
}

export function drawPartitionTable(window: Window, disk: Disk): void {
  const { style, sectorSize, signature, partitions } = disk;
  if (style === 'GPT') drawGpt(window, disk);
  if (style !== 'MBR') return;
  const entries = partitions.map(({ type, offset, size }) => ({
    type: MBR_TYPES[type],
    first: Math.floor(offset / sectorSize),
    count: Math.floor(size / sectorSize),
  }));
  window.put(0, masterBootRecord(sectorSize, signature, entries));
}
