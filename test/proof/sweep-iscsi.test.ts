import { sweep } from './sweep.js';
import { adminSession, formatted, IQN, iscsi, lunDisk, osDisk, PORTAL, reboot } from './fixtures.js';

const host = {
  services: { MSiSCSI: 'Stopped' as const },
  disks: [osDisk(), lunDisk(0, formatted('disks/a'))],
  iscsiTargets: [{ iqn: IQN, portals: [PORTAL] }],
};
const lun = { drivers: 'iscsi', host, spec: iscsi('pv', 0), file: 'disks/a/own' };

sweep({
  iSCSI: { ...lun, breakIt: reboot },
  "iSCSI on an administrator's session": {
    ...lun,
    host: { ...host, services: {}, iscsiPortals: [PORTAL], iscsiSessions: [adminSession(IQN)] },
    calls: ['stage', 'unstage'],
  },
});
