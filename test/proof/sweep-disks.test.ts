import { sweep } from './sweep.js';
import { azureDisk, dataDisk, formatted, osDisk, reboot, vhdx } from './fixtures.js';

const used = {
  drivers: 'azure-disk',
  host: { disks: [osDisk(), dataDisk(2, formatted('disks/a'))] },
  spec: azureDisk('pv', 2),
  file: 'disks/a/own',
  breakIt: reboot,
};

sweep({
  'a blank Azure disk': {
    drivers: 'azure-disk',
    host: { disks: [osDisk(), dataDisk(2)] },
    spec: used.spec,
    calls: ['stage', 'unstage'],
  },
  'a formatted Azure disk': used,
  'a read-only Azure disk': {
    ...used,
    host: { disks: [osDisk(), dataDisk(2, { ...formatted('disks/a'), readOnly: false })] },
    spec: { ...used.spec, accessMode: 'SINGLE_NODE_READER_ONLY' },
    // A reboot makes the disk read-only by policy, so only that is left out.
    breakIt: ({ disks }) => void Object.assign(disks![1]!, { offline: true, offlineReason: 1 }),
    calls: ['stage', 'publish', 'unpublish', 'unstage', 'repair'],
  },
  VHDX: { drivers: 'vhdx', host: { disks: [osDisk()] }, spec: vhdx('scratch'), breakIt: reboot },
});
