import * as z from 'zod';
import type { Cancellable, Command, Machine } from '../../machine/machine.js';
import { type Contents, examineDisk, examinePartition, type SectorReader } from '../contents/index.js';
import { notFound, query, raw } from '../query.js';
import { type Disk, diskById, diskRow, type Partition, partitionRow, toDisk, toPartition } from './model.js';

const driveRow = z.object({ Index: raw.integer, SCSILogicalUnit: raw.integer.nullish() });

export async function queryDisks(machine: Machine, pipeline: Command[], options?: Cancellable): Promise<Disk[]> {
  return (await query(machine, pipeline, diskRow, options)).map(toDisk);
}

/** Some devices give different disks one id (virtio, for one), and only one of them may have been examined. */
function soleDisk(id: string): Command {
  return { ...diskById(id), single: true };
}

export class DiskApi {
  readonly #machine: Machine;

  constructor(machine: Machine) {
    this.#machine = machine;
  }

  list(options?: Cancellable): Promise<Disk[]> {
    return queryDisks(this.#machine, [{ cmdlet: 'Get-Disk' }], options);
  }

  async get(id: string, options?: Cancellable): Promise<Disk | undefined> {
    return (await queryDisks(this.#machine, [diskById(id)], options))[0];
  }

  /** Makes Windows look for disks that have come, gone or grown. */
  async rescan(options?: Cancellable): Promise<void> {
    await this.#machine.run([{ cmdlet: 'Update-HostStorageCache' }], options);
  }

  /** Makes Windows read one disk's size and layout again. */
  async refresh(id: string, options?: Cancellable): Promise<void> {
    await this.#change(id, { cmdlet: 'Update-Disk' }, options);
  }

  async setOnline(id: string, online: boolean, options?: Cancellable): Promise<void> {
    await this.#change(id, { cmdlet: 'Set-Disk', parameters: { IsOffline: !online } }, options);
  }

  async setReadOnly(id: string, readOnly: boolean, options?: Cancellable): Promise<void> {
    await this.#change(id, { cmdlet: 'Set-Disk', parameters: { IsReadOnly: readOnly } }, options);
  }

  /** In order of offset. An offline disk shows them too. */
  async partitions(id: string, options?: Cancellable): Promise<Partition[]> {
    const rows = await query(this.#machine, [diskById(id), { cmdlet: 'Get-Partition' }], partitionRow, options);
    return rows.map(toPartition).sort((a, b) => a.offset - b.offset);
  }

  /** Writes a GPT over whatever a RAW disk holds. Ask `examine` first. It fails if two disks show this id. */
  async initialize(id: string, options?: Cancellable): Promise<void> {
    const parameters = { PartitionStyle: 'GPT', Confirm: false };
    await this.#change(id, { cmdlet: 'Initialize-Disk', parameters }, options, soleDisk(id));
  }

  /** One data partition in the largest free extent, with no drive letter. It fails if two disks show this id. */
  async createPartition(id: string, options?: Cancellable): Promise<Partition> {
    const create: Command = { cmdlet: 'New-Partition', parameters: { UseMaximumSize: true } };
    const [row] = await query(this.#machine, [soleDisk(id), create], partitionRow, options);
    if (!row) throw notFound('New-Partition', `disk ${id}`);
    return toPartition(row);
  }

  /** Offset and length are whole sectors. The disk may be offline. */
  readSectors(disk: Disk, offset: number, length: number): Promise<Buffer> {
    return this.#machine.readSectors(disk.path, offset, length);
  }

  /** The blank proof: what a partition holds or, given none, a disk that has no data partition. It writes nothing. */
  examine(disk: Disk, partition?: Partition, options?: Cancellable): Promise<Contents> {
    const read: SectorReader = (offset, length) => {
      options?.signal?.throwIfAborted();
      return this.readSectors(disk, offset, length);
    };
    return partition
      ? examinePartition(read, { ...partition, sectorBytes: disk.sectorBytes })
      : examineDisk(read, disk);
  }

  page83(disk: Disk): Promise<string> {
    return this.#machine.readPage83(disk.path);
  }

  /** The SCSI LUN of each disk, by disk number. */
  async luns(options?: Cancellable): Promise<Map<number, number>> {
    const drives: Command = { cmdlet: 'Get-CimInstance', parameters: { ClassName: 'Win32_DiskDrive' } };
    const rows = await query(this.#machine, [drives], driveRow, options);
    return new Map(rows.flatMap(({ Index, SCSILogicalUnit: lun }) => (typeof lun === 'number' ? [[Index, lun]] : [])));
  }

  /** The PnP instance id of the controller that a disk hangs from, or empty. */
  async parentDevice(disk: Disk, options?: Cancellable): Promise<string> {
    const instanceId = disk.path
      .replace(/^\\\\\?\\/, '')
      .replace(/#\{[^}]*\}$/, '')
      .replaceAll('#', '\\');
    if (/[*?[\]`]/.test(instanceId)) return '';
    const parameters = { InstanceId: instanceId, KeyName: 'DEVPKEY_Device_Parent' };
    const pipeline: Command[] = [{ cmdlet: 'Get-PnpDeviceProperty', parameters }];
    return (await query(this.#machine, pipeline, z.object({ Data: raw.text }), options))[0]?.Data ?? '';
  }

  async #change(id: string, command: Command, options?: Cancellable, select = diskById(id)): Promise<void> {
    // A filter that matches nothing is silent, unlike a query.
    if (select.parameters?.UniqueId === undefined && !(await this.get(id, options)))
      throw notFound(command.cmdlet, `disk ${id}`);
    await this.#machine.run([select, command], options);
  }
}
