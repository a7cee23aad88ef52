import type { Machine } from '../machine/machine.js';
import { DiskApi } from './disk/index.js';
import { FilesystemApi } from './filesystem/index.js';
import { IscsiApi } from './iscsi/index.js';
import { SmbApi } from './smb/index.js';
import { SystemApi } from './system/index.js';
import { VhdApi } from './vhd/index.js';
import { VolumeApi } from './volume/index.js';

/** The host API: typed calls on Windows' storage, with no policy. Each does what it is told. */
export interface Host {
  readonly disk: DiskApi;
  readonly volume: VolumeApi;
  readonly filesystem: FilesystemApi;
  readonly smb: SmbApi;
  readonly iscsi: IscsiApi;
  readonly system: SystemApi;
  readonly vhd: VhdApi;
}

export function createHost(machine: Machine): Host {
  return {
    disk: new DiskApi(machine),
    volume: new VolumeApi(machine),
    filesystem: new FilesystemApi(machine.files),
    smb: new SmbApi(machine),
    iscsi: new IscsiApi(machine),
    system: new SystemApi(machine),
    vhd: new VhdApi(machine),
  };
}
