import { BusType, type Disk } from '../../host/disk/model.js';

/** A disk that may be an Azure data disk. */
export interface Candidate {
  disk: Disk;
  lun: number;
  /** False while only its PnP parent can tell it from the temporary disk. */
  certain: boolean;
}

export const LAST_LUN = 63;

/** Azure gives the controllers of data disks fixed GUIDs. The one that ends its first word in `a` has the OS disk. */
const DATA_CONTROLLER = /^f8b3781[bcd]$/;
const CONTROLLER_INSTANCE = /^VMBUS\\.*\\\{?([0-9a-f]{8})-1e82-4818-a1c3-63d806ec15bb\}?$/i;

/** The publish context's LUN: a number, or the Linux device path that older controllers wrote. */
export function parseLun(text: string): number | undefined {
  const digits = /^(?:\/dev\S*\/disk\/azure\/scsi\S*\/lun)?(\d+)$/.exec(text)?.[1];
  return digits !== undefined && Number(digits) <= LAST_LUN ? Number(digits) : undefined;
}

export function isDataController(parentInstanceId: string): boolean {
  return DATA_CONTROLLER.test(CONTROLLER_INSTANCE.exec(parentInstanceId)?.[1]?.toLowerCase() ?? '');
}

/** Leaves out each disk that its own properties show to be something else: OS, temporary, local NVMe, iSCSI or VHDX. */
export function candidates(disks: readonly Disk[]): Candidate[] {
  const systemDisks = disks.filter(({ system }) => system);
  return disks.flatMap((disk) => {
    if (disk.system || disk.busType === BusType.iscsi || disk.busType === BusType.fileBacked) return [];
    const isNvme = disk.busType === BusType.nvme || devicePath(disk)?.model.includes('ven_nvme');
    const candidate = isNvme ? nvmeCandidate(disk) : scsiCandidate(disk, systemDisks);
    return candidate && candidate.lun >= 0 && candidate.lun <= LAST_LUN ? [candidate] : [];
  });
}

/** Namespace 1 is the OS disk and LUN 0 is namespace 2. Windows counts them from 0. */
function nvmeCandidate(disk: Disk): Candidate | undefined {
  const path = devicePath(disk);
  if (!path?.model.includes('prod_msft_nvme_accele') || path.bus !== 0 || path.target !== 0) return undefined;
  return { disk, lun: path.unit - 1, certain: true };
}

function scsiCandidate(disk: Disk, systemDisks: readonly Disk[]): Candidate | undefined {
  const path = devicePath(disk);
  const { Device, Function, Target = path?.target, LUN: lun = path?.unit } = disk.address;
  // The volume with the disk encryption key is at target 1.
  if (lun === undefined || Target !== 0) return undefined;
  if (Device !== undefined && Function !== undefined) {
    // The two numbers are the halves of the first word of the controller's GUID.
    const word = [Device, Function].map((half) => half.toString(16).padStart(4, '0')).join('');
    return DATA_CONTROLLER.test(word) ? { disk, lun, certain: true } : undefined;
  }
  return systemDisks.some((system) => shareController(system, disk)) ? undefined : { disk, lun, certain: false };
}

function shareController(a: Disk, b: Disk): boolean {
  const parent = devicePath(a)?.parent;
  return parent !== undefined && parent === devicePath(b)?.parent && a.address.Adapter === b.address.Adapter;
}

interface DevicePath {
  model: string;
  /** The same for all the children of one controller. */
  parent: string;
  bus: number;
  target: number;
  unit: number;
}

/** `\\?\scsi#disk&ven_…&prod_…#6&ca10229&0&00000a#{…}`: the last six digits are three hexadecimal numbers. */
function devicePath({ path }: Disk): DevicePath | undefined {
  const match = /scsi#([^#]+)#(?:([^#]*)&)?([0-9a-f]{6})(?:#|$)/.exec(path.toLowerCase());
  if (!match) return undefined;
  const [, model = '', parent = '', digits = ''] = match;
  const [bus = 0, target = 0, unit = 0] = Buffer.from(digits, 'hex');
  return { model, parent, bus, target, unit };
}
