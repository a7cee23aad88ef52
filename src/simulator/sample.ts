import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { Refusal } from '../util/errors.js';
import { GiB, MiB } from '../util/quantity.js';
import type { Folder } from './files/folder.js';
import { RESERVED_BYTES } from './state/disks.js';
import type { DiskState, HostState, PartitionState } from './state/host-state.js';
import { withLock } from './state/lock.js';
import { stableGuid, stableHex } from './state/names.js';
import { serialize } from './state/store.js';

const CONTROLLERS = ['f8b3781a-1e82-4818-a1c3-63d806ec15bb', 'f8b3781b-1e82-4818-a1c3-63d806ec15bb'] as const;
const IQN = 'iqn.2024-01.example:sample';
const AS_IT_ARRIVES = { offline: true, offlineReason: 1, readOnly: true, style: 'RAW', content: 'blank' } as const;

function azureDisk(number: number, adapter: 0 | 1, lun: number, sizeBytes: number): DiskState {
  const controller = CONTROLLERS[adapter];
  const slot = `Function ${parseInt(controller.slice(4, 8), 16)} : Adapter ${adapter}`;
  return {
    number,
    uniqueId: `60022480${stableHex(`sample disk ${number}`, 24).toUpperCase()}`,
    location: `Integrated : Bus 0 : Device 63667 : ${slot} : Port 0 : Target 0 : LUN ${lun}`,
    controller,
    busType: 10,
    sizeBytes,
  };
}

function withNtfs(disk: DiskState, name: string, more: PartitionState): DiskState {
  const sizeBytes = (disk.sizeBytes ?? 0) - RESERVED_BYTES - 2 * MiB;
  const partitions: PartitionState[] = [
    { type: 'reserved', sizeBytes: RESERVED_BYTES },
    { type: 'basic', sizeBytes, content: 'ntfs', guid: stableGuid(`sample ${name}`), dir: `disks/${name}`, ...more },
  ];
  return { ...disk, style: 'GPT', partitions };
}

/** A small node with one of each kind of storage. Its passwords open nothing real. */
export function sampleHost(): HostState {
  return {
    windows: 2022,
    azure: { location: 'eastus2', zone: '1', vmSize: 'Standard_D4s_v3' },
    servers: [
      {
        names: ['files.example', '192.0.2.10'],
        accounts: { 'CORP\\app': 'sample-password' },
        shares: [{ name: 'data', dir: 'shares/data', sizeBytes: 100 * GiB, usedBytes: GiB }],
      },
      {
        names: ['sample.file.core.windows.net', '192.0.2.11'],
        accounts: { 'AZURE\\sample': 'sample-account-key' },
        shares: [{ name: 'data', dir: 'shares/azure-data', sizeBytes: 100 * GiB, usedBytes: 0 }],
      },
    ],
    mappings: [],
    disks: [
      withNtfs({ ...azureDisk(0, 0, 0, 128 * GiB), boot: true }, 'os', { accessPaths: ['C:\\'], usedBytes: 20 * GiB }),
      withNtfs(azureDisk(1, 0, 1, 32 * GiB), 'temp', { accessPaths: ['D:\\'], label: 'Temporary Storage' }),
      { ...azureDisk(2, 1, 0, 10 * GiB), ...AS_IT_ARRIVES },
      withNtfs({ ...azureDisk(3, 1, 1, 10 * GiB), ...AS_IT_ARRIVES }, 'data', { containerWritable: true }),
      { ...azureDisk(4, 1, 2, 10 * GiB), ...AS_IT_ARRIVES, content: 'ext4' },
      {
        number: 5,
        uniqueId: `60014050${stableHex('sample lun', 24).toUpperCase()}`,
        busType: 9,
        sizeBytes: 10 * GiB,
        iscsi: { iqn: IQN, lun: 0 },
        ...AS_IT_ARRIVES,
      },
    ],
    iscsiTargets: [{ iqn: IQN, portals: ['192.0.2.20:3260'] }],
    iscsiPortals: [],
    iscsiSessions: [],
    faults: [],
  };
}

/** Makes the sample node in a folder that has no host.json. */
export function ensureNode(folder: Folder): void {
  const file = folder.at('host.json');
  if (existsSync(file)) return;
  withLock(`${file}.lock`, () => {
    if (existsSync(file)) return;
    // The sample's disks would take over these folders, and a format would empty them.
    if (existsSync(folder.at('disks'))) {
      throw new Refusal(
        'precondition',
        `${folder.dir} has a folder named disks but no host.json. Name an empty folder.`,
      );
    }
    for (const name of ['plugins', 'plugins_registry', 'pods']) {
      mkdirSync(folder.at('c', 'var', 'lib', 'kubelet', name), { recursive: true });
    }
    writeFileSync(`${file}.tmp`, serialize(sampleHost()));
    renameSync(`${file}.tmp`, file);
  });
}
