import { MiB } from '../../util/quantity.js';
import { hasBootMark } from './boot-sector.js';
import { has, type Extent, type Sample } from './sample.js';

export type PartitionStyle = 'RAW' | 'MBR' | 'GPT';

export interface Tables {
  /** The bytes of the table that Windows reports for the disk. */
  own: Extent[];
  /** Whether any table, Windows' or a leftover, lists a partition that could hold data. */
  listsData: boolean;
}

interface Gpt {
  extents: Extent[];
  twinOffset: number;
  listsData: boolean;
}

const MBR_BYTES = 512;
const MBR_ENTRIES = [446, 462, 478, 494];
const PROTECTIVE_TYPE = 0xee;
const GPT_HEADER_BYTES = 92;
/** As stored: an unused entry, and Microsoft's reserved partition. */
const GPT_TYPES_WITHOUT_DATA = ['0'.repeat(32), '16e3c9e35c0bb84d817df92df00215ae'];

export function readTables(sample: Sample, sectorBytes: number, style: PartitionStyle): Tables {
  const mbr = sample.bytes(0, MBR_BYTES);
  const gpts = readGpts(sample, sectorBytes);
  // An image copied between disks with different sectors has a table that Windows does not find.
  const strays = readGpts(sample, sectorBytes === 512 ? 4096 : 512);
  const own = style === 'GPT' ? gpts.flatMap((gpt) => gpt.extents) : [];
  if (style !== 'RAW' && hasBootMark(mbr)) own.push({ offset: 0, sizeBytes: MBR_BYTES });
  return { own, listsData: mbrListsData(mbr, style) || [...gpts, ...strays].some((gpt) => gpt.listsData) };
}

function mbrListsData(mbr: Buffer, style: PartitionStyle): boolean {
  if (!hasBootMark(mbr)) return false;
  return MBR_ENTRIES.some((entry) => {
    const type = mbr.readUInt8(entry + 4);
    if (type === PROTECTIVE_TYPE) return style === 'MBR';
    return type !== 0 || mbr.readUInt32LE(entry + 12) > 0;
  });
}

/** The primary and the backup. On a disk that has grown, the backup is still where the disk once ended. */
function readGpts(sample: Sample, sectorBytes: number): Gpt[] {
  const primary = readGpt(sample, sectorBytes, sectorBytes);
  const backups = [sample.extent.sizeBytes - sectorBytes, ...(primary ? [primary.twinOffset] : [])];
  return [primary, ...backups.map((offset) => readGpt(sample, offset, sectorBytes))].filter((gpt) => gpt !== undefined);
}

function readGpt(sample: Sample, offset: number, sectorBytes: number): Gpt | undefined {
  const header = sample.bytes(offset, GPT_HEADER_BYTES);
  if (!has(header, 0, 'EFI PART')) return undefined;
  const offsetAt = (field: number): number => Number(header.readBigUInt64LE(field)) * sectorBytes;
  const entryBytes = header.readUInt32LE(84);
  const entries = { offset: offsetAt(72), sizeBytes: header.readUInt32LE(80) * entryBytes };
  // A damaged header must not pass off the space for data as its own entries.
  const outsideUsableSpace = entries.offset + entries.sizeBytes <= offsetAt(40) || entries.offset > offsetAt(48);
  if (offsetAt(24) !== offset || entryBytes < 128 || entries.sizeBytes > MiB || !outsideUsableSpace) return undefined;

  const array = sample.bytes(entries.offset, entries.sizeBytes);
  let listsData = false;
  for (let at = 0; at < array.length; at += entryBytes) {
    listsData ||= !GPT_TYPES_WITHOUT_DATA.includes(array.toString('hex', at, at + 16));
  }
  return { extents: [{ offset, sizeBytes: GPT_HEADER_BYTES }, entries], twinOffset: offsetAt(32), listsData };
}
