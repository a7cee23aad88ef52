import { KiB, MiB } from '../../util/quantity.js';
import { intactSize, nameInBootSector } from './boot-sector.js';
import { readTables, type PartitionStyle } from './partition-table.js';
import { covers, Sample, type Extent, type SectorReader } from './sample.js';
import { findRemains, findSignatures } from './signatures.js';

export type { SectorReader };

export type Contents =
  | { kind: 'blank' }
  | { kind: 'windows'; name: 'NTFS' | 'ReFS' }
  /** The name reads well after "holds". */
  | { kind: 'foreign'; name: string }
  /** Data with no known signature. The offset is that of its first byte, from the disk's start. */
  | { kind: 'unknown'; offset: number };

const WINDOW_STARTS = [0, 16, 32, 128].map((mebibytes) => mebibytes * MiB);
const USUAL_PARTITION_STARTS = [1, 16, 17, 32, 33, 128, 129].map((mebibytes) => mebibytes * MiB);
/** Formatting rewrites this much, so another signature in it is newer than the boot sector. */
const BOOT_AREA_BYTES = 8 * KiB;

/** What a disk holds on which Windows shows no data partition. Throws if it cannot be read. */
export async function examineDisk(
  read: SectorReader,
  disk: { sizeBytes: number; sectorBytes: number; style: PartitionStyle },
): Promise<Contents> {
  const sample = await Sample.take(read, { offset: 0, sizeBytes: disk.sizeBytes }, disk.sectorBytes, WINDOW_STARTS);
  const tables = readTables(sample, disk.sectorBytes, disk.style);
  const offset = sample.firstData(tables.own);
  // Even with nothing else to see: the boot sector of a volume that fills the disk looks like an MBR.
  const name = findVolume(sample, disk.sectorBytes) ?? findRemains(sample);
  if (name) return { kind: 'foreign', name };
  if (tables.listsData) return { kind: 'foreign', name: 'a table of partitions that Windows does not show' };
  return offset === undefined ? { kind: 'blank' } : { kind: 'unknown', offset };
}

/** What a partition holds. Throws if it cannot be read. */
export async function examinePartition(
  read: SectorReader,
  partition: { offset: number; sizeBytes: number; sectorBytes: number },
): Promise<Contents> {
  const sample = await Sample.take(read, partition, partition.sectorBytes, [0]);
  const offset = sample.firstData();
  if (offset === undefined) return { kind: 'blank' };
  const contents = identify(sample, sample.extent);
  if (contents) return contents;
  const name = findRemains(sample);
  if (name) return { kind: 'foreign', name };
  return { kind: 'unknown', offset };
}

function findVolume(sample: Sample, sectorBytes: number): string | undefined {
  for (const offset of [0, 63 * 512, 63 * sectorBytes, ...USUAL_PARTITION_STARTS]) {
    const found = identify(sample, { offset, sizeBytes: sample.extent.sizeBytes - offset });
    if (found?.kind === 'windows') return `${found.name} that lacks its partition table`;
    if (found) return offset === 0 ? found.name : `${found.name} in a lost partition`;
  }
  return undefined;
}

function identify(sample: Sample, volume: Extent): Extract<Contents, { name: string }> | undefined {
  if (volume.sizeBytes <= 0) return undefined;
  const finds = findSignatures(sample, volume);
  const boot = nameInBootSector(sample.bytes(volume.offset, 512));
  const size = boot && intactSize(sample, volume);
  if (!boot || size === undefined) {
    const name = finds[0]?.name ?? (boot && `damaged ${boot}`);
    return name === undefined ? undefined : { kind: 'foreign', name };
  }
  // A quick format leaves older signatures in the body of the volume, and a file can hold any.
  const body = { offset: volume.offset + BOOT_AREA_BYTES, sizeBytes: size - BOOT_AREA_BYTES };
  const rival = finds.find((find) => !covers(body, find.offset));
  return rival ? { kind: 'foreign', name: rival.name } : { kind: 'windows', name: boot };
}
