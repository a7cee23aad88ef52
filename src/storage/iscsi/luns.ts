import { BusType, type Disk } from '../../host/disk/model.js';
import type { Host } from '../../host/index.js';
import type { Portal } from '../../host/iscsi/index.js';
import type { Search } from '../disks/finder.js';

export interface LunAddress {
  iqn: string;
  lun: number;
  portals: Portal[];
}

export function lunName({ iqn, lun }: Pick<LunAddress, 'iqn' | 'lun'>): string {
  return `LUN ${lun} of ${iqn}`;
}

export function lunSearch(host: Host, address: LunAddress): Search {
  return {
    name: lunName(address),
    async look() {
      const disks = (await host.iscsi.disks(address.iqn)).filter(({ busType }) => busType === BusType.iscsi);
      const luns = await host.disk.luns();
      const all = await host.disk.list();
      // LUNs are listed by disk number, so they count only if no number changed hands meanwhile.
      const steady = all.filter((disk) => disks.some(({ id, number }) => id === disk.id && number === disk.number));
      const shown = steady.flatMap(({ number }) => luns.get(number) ?? []).sort((a, b) => a - b);
      return {
        matches: steady.filter(({ number }) => luns.get(number) === address.lun),
        all,
        others: () =>
          shown.length > 0
            ? `The target shows this node LUNs ${shown.join(', ')}.`
            : "The target shows this node no LUNs: check its access list for the node's IQN.",
      };
    },
  };
}

/** Which LUN a disk is. Undefined for a disk that is not iSCSI. */
export async function lunOfDisk(host: Host, disk: Disk): Promise<LunAddress | undefined> {
  if (disk.busType !== BusType.iscsi) return undefined;
  const sessions = await host.iscsi.sessionsOfDisk(disk.id);
  const lun = (await host.disk.luns()).get(disk.number);
  const portals: Portal[] = [];
  for (const session of sessions) {
    const portal = await host.iscsi.portalOf(session);
    if (portal) portals.push(portal);
  }
  const iqn = sessions[0]?.iqn.toLowerCase();
  return iqn === undefined || lun === undefined ? undefined : { iqn, lun, portals };
}
