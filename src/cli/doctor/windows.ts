import type { DriverKind } from '../../drivers/kinds.js';
import { SERVER_2019_BUILD } from '../../host/system/index.js';
import { joinPath } from '../../util/windows-path.js';
import { type Check, type Examination, fault, type Finding, note, ok } from './finding.js';

export const MEND_POWERSHELL = 'Check that Windows PowerShell starts on this node, and that the Winmgmt service runs.';
const RUN_AS_SYSTEM = 'Run wincsi in a HostProcess container whose runAsUserName is NT AUTHORITY\\SYSTEM.';
const ALLOW_SCRIPT = "Allow wincsi's dispatcher script in the node's App Control or AppLocker policy.";

export const account: Check = {
  name: 'account',
  cure: MEND_POWERSHELL,
  async run({ machine }) {
    const { account: name, administrator } = await machine.shell();
    const message = `Running as ${name}`;
    return [administrator ? ok(`${message}.`) : fault(`${message}, who is not an administrator.`, RUN_AS_SYSTEM)];
  },
};

export const windows: Check = {
  name: 'Windows',
  cure: MEND_POWERSHELL,
  async run({ host }) {
    const { caption, build } = await host.system.windowsVersion();
    const message = `${caption}, build ${build}`;
    return [
      build >= SERVER_2019_BUILD ? ok(`${message}.`) : fault(`${message}, is too old.`, 'Use Server 2019 or later.'),
    ];
  },
};

export const powerShell: Check = {
  name: 'PowerShell',
  cure: `${MEND_POWERSHELL} ${ALLOW_SCRIPT}`,
  async run({ machine }) {
    const { version, languageMode } = await machine.shell();
    const message = `Version ${version}, in ${languageMode} mode.`;
    return [languageMode === 'FullLanguage' ? ok(message) : fault(`${message} It must be FullLanguage.`, ALLOW_SCRIPT)];
  },
};

export const kubeletFolder: Check = {
  name: "kubelet's folder",
  cure: "Set kubelet-dir to kubelet's --root-dir.",
  async run({ host, settings: { kubeletDir } }) {
    for (const name of ['pods', 'plugins_registry']) {
      if (!(await host.filesystem.exists(joinPath(kubeletDir, name))))
        return [fault(`${kubeletDir} has no folder named ${name}.`, this.cure)];
    }
    return [ok(kubeletDir)];
  },
};

interface NeededService {
  name: string;
  drivers: DriverKind[];
  /** Windows or wincsi starts it when it is first needed. */
  onDemand: boolean;
}

const SERVICES: NeededService[] = [
  { name: 'LanmanWorkstation', drivers: ['smb', 'azure-file'], onDemand: false },
  { name: 'smphost', drivers: ['azure-disk', 'iscsi', 'vhdx'], onDemand: true },
  { name: 'MSiSCSI', drivers: ['iscsi'], onDemand: true },
  { name: 'vds', drivers: ['vhdx'], onDemand: true },
];

async function checkService({ host, uses }: Examination, { name, drivers, onDemand }: NeededService): Promise<Finding> {
  const service = await host.system.service(name);
  const need = `and is needed by ${drivers.filter((kind) => uses(kind)).join(', ')}`;
  if (!service) return fault(`${name} is not installed, ${need}.`, 'Use a Windows image that has this service.');
  if (service.status === 'Running') return ok(`${name} is running.`);
  if (service.startType === 'Disabled') {
    const start = onDemand ? 'Manual' : `Automatic; Start-Service ${name}`;
    return fault(`${name} is disabled, ${need}.`, `Set-Service ${name} -StartupType ${start}`);
  }
  return onDemand
    ? ok(`${name} is stopped, and starts when it is needed.`)
    : fault(`${name} is not running, ${need}.`, `Start-Service ${name}`);
}

export const services: Check = {
  name: 'services',
  cure: MEND_POWERSHELL,
  run(examination) {
    const needed = SERVICES.filter(({ drivers }) => examination.uses(...drivers));
    return Promise.all(needed.map((service) => checkService(examination, service)));
  },
};

export const multipath: Check = {
  name: 'MPIO',
  cure: MEND_POWERSHELL,
  async run({ host, uses }) {
    if (!uses('iscsi')) return [];
    if (await host.iscsi.multipathEnabled()) return [ok('MPIO claims iSCSI disks.')];
    const cure = 'Install-WindowsFeature Multipath-IO; restart the node; Enable-MSDSMAutomaticClaim -BusType iSCSI';
    return [note('MPIO does not claim iSCSI disks, so a volume with several portals is refused.', cure)];
  },
};

export const initiatorName: Check = {
  name: 'IQN',
  cure: MEND_POWERSHELL,
  async run({ host, uses }) {
    if (!uses('iscsi')) return [];
    if ((await host.system.service('MSiSCSI'))?.status !== 'Running')
      return [note("The node's IQN cannot be read while MSiSCSI is stopped.", 'Start-Service MSiSCSI')];
    const iqn = await host.iscsi.initiatorName();
    return [iqn === undefined ? note('Windows gives no IQN for this node.', 'Restart-Service MSiSCSI') : ok(iqn)];
  },
};
