import type { Disk, Partition } from '../../host/disk/model.js';
import type { Host } from '../../host/index.js';
import { largestSize } from '../../host/volume/growth.js';
import { Refusal } from '../../util/errors.js';
import { formatBytes, MiB } from '../../util/quantity.js';

const LEAST_GAIN = 100 * MiB;

export interface Layout {
  disk: Disk;
  partitions: Partition[];
  partition: Partition;
}

/** Grows a volume into the free space behind it, unless the gain is too small to matter. Returns the partition's size. */
export async function grow(host: Host, volumeId: string, { disk, partitions, partition }: Layout): Promise<number> {
  const size = largestSize(disk, partitions, partition);
  if (size - partition.sizeBytes < LEAST_GAIN) return partition.sizeBytes;
  await host.volume.resize(volumeId, size);
  return size;
}

export async function layoutOf(host: Host, disk: Disk, volumeId: string): Promise<Layout> {
  const partition = await host.volume.partitionOf(volumeId);
  if (!partition) throw new Refusal('unavailable', `The volume ${volumeId} has gone from disk ${disk.number}.`);
  return { disk, partition, partitions: await host.disk.partitions(disk.id) };
}

/** Grows a mounted volume after its disk has grown, and returns the file system's size. */
export async function expand(
  host: Host,
  name: string,
  volumeId: string,
  mountPath: string,
  requiredBytes: number,
): Promise<number> {
  const known = await host.volume.diskOf(volumeId);
  if (known) await host.disk.refresh(known.id);
  const disk = known && (await host.disk.get(known.id));
  if (!disk) throw new Refusal('unavailable', `Cannot grow ${name}: the disk is offline or gone.`);
  if (disk.readOnly)
    throw new Refusal(
      'precondition',
      `Cannot grow ${name}: it is staged read-only. Use it for writing once, and it grows.`,
    );
  if (disk.sizeBytes < requiredBytes) {
    throw new Refusal(
      'unavailable',
      `Cannot grow ${name} yet: the disk has ${formatBytes(disk.sizeBytes)} (${disk.sizeBytes} bytes), less than the ${formatBytes(requiredBytes)} asked for. Grow the disk itself first.`,
    );
  }
  const layout = await layoutOf(host, disk, volumeId);
  const size = await grow(host, volumeId, layout);
  const { totalBytes } = await host.filesystem.space(mountPath);
  if (totalBytes < size * 0.99 - LEAST_GAIN) {
    throw new Error(
      `The partition of ${name} has ${formatBytes(size)}, but its file system only ${formatBytes(totalBytes)}. Run "extend filesystem" on that volume in diskpart.`,
    );
  }
  const lastEnd = Math.max(
    layout.partition.offset + size,
    ...layout.partitions.map(({ offset, sizeBytes }) => offset + sizeBytes),
  );
  if (requiredBytes - lastEnd > LEAST_GAIN + 2 * MiB) {
    const why =
      layout.partitions.at(-1)?.offset === layout.partition.offset
        ? 'an MBR disk cannot address more'
        : 'another partition lies behind it';
    throw new Refusal(
      'precondition',
      `Cannot grow ${name} past ${formatBytes(size)}: ${why}. Copy the data to a new volume.`,
    );
  }
  return totalBytes;
}
