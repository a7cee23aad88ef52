// The node and the volumes of the model-based test.
import type { VolumeSpec } from '../../src/csi/played-volume.js';
import type { HostState } from '../../src/simulator/index.js';
import * as f from './fixtures.js';

export interface Described {
  spec: VolumeSpec;
  /** The file server whose password it needs. */
  server?: string;
  /** Where its files lie in the node's folder, unless it starts blank. */
  dir?: string;
  /** Volumes that name the same disk, of which only one may be staged at a time. */
  disk?: string;
}

const ADMIN_IQN = 'iqn.2024-01.example:admin';
const SECOND_PORTAL = '192.0.2.21:3260';
export const ADMIN_SERVER = 'admin';

const share = (id: string, server: string, path: string, inline = false): Described => ({
  spec: f.smb(id, `//${server}/${path}`, { inline }),
  server,
  dir: `shares/${server}/${path}`,
});

/** wincsi adds a path of its own beside the administrator's. */
const adminLun = f.iscsi('admin-lun', 0, ADMIN_IQN);
adminLun.attributes!.portals = SECOND_PORTAL;

export const VOLUMES: Described[] = [
  share('root', 'files', 'data'),
  share('a', 'files', 'data/a'),
  share('b', 'files', 'data/b'),
  share('logs', 'files', 'logs'),
  share('inline-a', 'files', 'data/a', true),
  share('inline-logs', 'files', 'logs', true),
  share('closed-a', 'closed', 'data/a'),
  share('closed-b', 'closed', 'data/b'),
  share('admin-a', ADMIN_SERVER, 'data/a'),
  share('admin-b', ADMIN_SERVER, 'data/b'),
  { spec: f.azureFile('files'), server: f.AZURE_FILES, dir: `shares/${f.AZURE_FILES}/data` },
  { spec: f.azureDisk('blank', 0) },
  { spec: f.azureDisk('used', 1), dir: 'disks/used', disk: 'used' },
  { spec: f.azureDisk('used-twin', 1), dir: 'disks/used', disk: 'used' },
  { spec: f.azureDisk('read-only', 2, { accessMode: 'SINGLE_NODE_READER_ONLY' }), dir: 'disks/read-only' },
  { spec: f.iscsi('lun0', 0), dir: 'disks/lun0', disk: 'lun0' },
  { spec: f.iscsi('lun0-twin', 0), dir: 'disks/lun0', disk: 'lun0' },
  { spec: f.iscsi('lun1', 1) },
  { spec: adminLun, dir: 'disks/admin' },
  { spec: f.vhdx('scratch') },
];

/** Each folder starts with a file that names it. */
export const FILES = Object.fromEntries(VOLUMES.flatMap(({ dir }) => (dir ? [[`${dir}/own`, dir]] : [])));

export const HOST: HostState = {
  servers: [
    f.server('files'),
    f.server('closed', { shares: [{ name: 'data', dir: 'shares/closed/data', rootDenied: true }] }),
    f.storageAccount(),
    f.server(ADMIN_SERVER),
  ],
  mappings: [f.adminMapping(`\\\\${ADMIN_SERVER}\\data`)],
  disks: [
    f.osDisk(),
    f.tempDisk(),
    f.dataDisk(0),
    f.dataDisk(1, f.formatted('disks/used')),
    f.dataDisk(2, f.formatted('disks/read-only')),
    f.lunDisk(0, f.formatted('disks/lun0')),
    f.lunDisk(1),
    f.lunDisk(0, f.formatted('disks/admin'), ADMIN_IQN),
  ].map((disk, number) => ({ ...disk, number })),
  iscsiTargets: [f.IQN, ADMIN_IQN].map((iqn) => ({ iqn, portals: [f.PORTAL, SECOND_PORTAL] })),
  mpio: true,
  iscsiPortals: [f.PORTAL],
  iscsiSessions: [f.adminSession(ADMIN_IQN)],
};
