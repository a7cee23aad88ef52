import { MiB } from '../../util/quantity.js';
import type { Disk, Partition } from '../disk/model.js';

const MBR_SECTORS = 2 ** 32;

/**
 * The size that a partition can grow to, from the layout alone: Get-PartitionSupportedSize needs the defrag service,
 * and can take minutes. The disk's last MiB is kept for the backup partition table.
 */
export function largestSize(disk: Disk, partitions: readonly Partition[], partition: Partition): number {
  const addressable = disk.style === 'MBR' ? Math.min(disk.sizeBytes, MBR_SECTORS * disk.sectorBytes) : disk.sizeBytes;
  const later = partitions.map(({ offset }) => offset).filter((offset) => offset > partition.offset);
  const end = Math.min(addressable - MiB, ...later);
  return Math.max(partition.sizeBytes, Math.floor((end - partition.offset) / MiB) * MiB);
}
