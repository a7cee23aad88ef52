import { has, type Extent, type Sample } from './sample.js';

export type WindowsFileSystem = 'NTFS' | 'ReFS';

const SECTOR_SIZES = [512, 1024, 2048, 4096];

export function hasBootMark(sector: Buffer): boolean {
  return has(sector, 510, '\x55\xaa');
}

/** The file system that a boot sector, or its backup, names. */
export function nameInBootSector(sector: Buffer): WindowsFileSystem | undefined {
  if (has(sector, 3, 'NTFS    ')) return 'NTFS';
  return has(sector, 3, 'ReFS\0\0\0\0') ? 'ReFS' : undefined;
}

/** The size that the NTFS or ReFS in `volume` claims, or undefined if it is not intact. */
export function intactSize(sample: Sample, volume: Extent): number | undefined {
  const sector = sample.bytes(volume.offset, 512);
  const size = nameInBootSector(sector) === 'NTFS' ? ntfsSize(sample, volume, sector) : refsSize(sector);
  return size !== undefined && size <= volume.sizeBytes ? size : undefined;
}

function ntfsSize(sample: Sample, volume: Extent, sector: Buffer): number | undefined {
  const sectorBytes = sector.readUInt16LE(0x0b);
  const perCluster = sector.readUInt8(0x0d);
  // Above 128, the count of sectors in a cluster is stored as a negative power of two.
  const clusterBytes = sectorBytes * (perCluster > 128 ? 2 ** (256 - perCluster) : perCluster);
  const size = Number(sector.readBigUInt64LE(0x28)) * sectorBytes;
  const mft = Number(sector.readBigUInt64LE(0x30)) * clusterBytes;
  if (!hasBootMark(sector) || !SECTOR_SIZES.includes(sectorBytes) || mft === 0 || mft >= size) return undefined;
  const mftIsLost = sample.includes(volume.offset + mft) && !has(sample.bytes(volume.offset + mft, 4), 0, 'FILE');
  return mftIsLost ? undefined : size;
}

function refsSize(sector: Buffer): number | undefined {
  return has(sector, 0x10, 'FSRS') ? Number(sector.readBigUInt64LE(0x18)) * sector.readUInt32LE(0x20) : undefined;
}
