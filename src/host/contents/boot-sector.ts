import { has } from './sample.js';

export interface BootSector {
  name: 'NTFS' | 'ReFS';
  /** The size that the file system claims. Undefined if its fields make no sense. */
  sizeBytes: number | undefined;
}

const SECTOR_SIZES = [512, 1024, 2048, 4096];

export function hasBootMark(sector: Buffer): boolean {
  return has(sector, 510, '\x55\xaa');
}

/** Reads the first 512 bytes of an NTFS or ReFS volume, or their backup. */
export function parseBootSector(sector: Buffer): BootSector | undefined {
  if (has(sector, 3, 'NTFS    ')) {
    const sound = hasBootMark(sector) && sector.readUInt8(0x0d) > 0 && sector.readBigUInt64LE(0x30) > 0n;
    return {
      name: 'NTFS',
      sizeBytes: sound ? sizeOf(sector.readBigUInt64LE(0x28), sector.readUInt16LE(0x0b)) : undefined,
    };
  }
  if (has(sector, 3, 'ReFS\0\0\0\0')) {
    const sound = has(sector, 0x10, 'FSRS');
    return {
      name: 'ReFS',
      sizeBytes: sound ? sizeOf(sector.readBigUInt64LE(0x18), sector.readUInt32LE(0x20)) : undefined,
    };
  }
  return undefined;
}

function sizeOf(sectors: bigint, sectorBytes: number): number | undefined {
  return sectors > 0n && SECTOR_SIZES.includes(sectorBytes) ? Number(sectors) * sectorBytes : undefined;
}
