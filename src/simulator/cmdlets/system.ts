import { Failure, notFound } from '../failure.js';
import { physicalDrive } from '../sectors/device.js';
import { type Disk, presentDisks } from '../state/disks.js';
import { hostName, type HostState, windowsVersion } from '../state/host-state.js';
import { keyOf, sameName, stableGuid } from '../state/names.js';
import { serviceStatus, setServiceStatus } from '../state/services.js';
import type { Row } from '../../machine/machine.js';
import type { CimObject } from '../steps.js';
import { type Call, type Definition, item, objectsOf, passThru, select } from './call.js';
import { busTypeOf, modelOf } from './storage-objects.js';
import { wildcardPattern } from './wildcards.js';

const BUILDS = { 2019: 17763, 2022: 20348, 2025: 26100 };
const VMBUS_STORAGE = '{ba6163d9-04a1-4d29-b605-72e2ffb1dc7f}';
const NVME = 17;
const DEPENDENTS_RUNNING = 1051;
const SERVICE_DISABLED = 1058;

const SERVICES: Record<string, { displayName: string; manual?: boolean; dependents?: string[] } | undefined> = {
  MSiSCSI: { displayName: 'Microsoft iSCSI-Initiator-Dienst', manual: true },
  defragsvc: { displayName: 'Laufwerke optimieren', manual: true },
  vds: { displayName: 'Virtueller Datenträger', manual: true },
  smphost: { displayName: 'Microsoft-SMP für Speicherplätze', manual: true },
  LanmanWorkstation: { displayName: 'Arbeitsstationsdienst', dependents: ['Netlogon', 'SessionEnv'] },
  LanmanServer: { displayName: 'Server' },
  Netlogon: { displayName: 'Anmeldedienst' },
  SessionEnv: { displayName: 'Konfiguration für Remotedesktops', manual: true },
  Winmgmt: { displayName: 'Windows-Verwaltungsinstrumentation' },
  containerd: { displayName: 'containerd' },
  kubelet: { displayName: 'kubelet' },
};

const displayNameOf = (name: string): string => SERVICES[name]?.displayName ?? name;
const dependentsOf = (name: string): string[] => SERVICES[name]?.dependents ?? [];

function serviceObject(host: HostState, name: string): CimObject {
  const status = serviceStatus(host, name);
  const properties = {
    Name: name,
    DisplayName: displayNameOf(name),
    Status: status === 'Running' ? 4 : 1,
    StartType: status === 'Disabled' ? 4 : SERVICES[name]?.manual ? 3 : 2,
    DependentServices: dependentsOf(name),
  };
  return { className: 'ServiceController', properties };
}

function findServices({ host, args }: Call): string[] {
  const all = [...Object.keys(SERVICES), ...Object.keys(host.services ?? {}).filter((name) => !keyOf(SERVICES, name))];
  if (args.input) return [String(args.input.properties.Name)];
  const parameter = ['Name', 'DisplayName'].find((name) => args.has(name));
  if (!parameter) return all;
  return args.texts(parameter).flatMap((text) => {
    const pattern = wildcardPattern(text);
    const found = all.filter(
      (name) => pattern.test(displayNameOf(name)) || (parameter === 'Name' && pattern.test(name)),
    );
    if (found.length === 0) throw notFound(`NoServiceFoundForGiven${parameter}`);
    return found;
  });
}

function controlling(control: (name: string, call: Call) => void): Definition {
  return {
    takes: 'ServiceController',
    run(call) {
      const names = findServices(call);
      for (const name of names) control(name, call);
      return passThru(call, () => names.map((name) => serviceObject(call.host, name)));
    },
  };
}

function startService(name: string, { host }: Call): void {
  if (serviceStatus(host, name) === 'Disabled') {
    throw new Failure(SERVICE_DISABLED, {
      id: 'CouldNotStartService',
      category: 'OpenError',
      text: 'Der Dienst ist deaktiviert',
    });
  }
  setServiceStatus(host, name, 'Running');
}

function stopService(name: string, { host, args }: Call): void {
  const isRunning = (service: string): boolean => serviceStatus(host, service) === 'Running';
  if (!isRunning(name)) return;
  const dependents = dependentsOf(name).filter(isRunning);
  if (dependents.length > 0 && !args.flag('Force')) {
    const text = 'Von diesem Dienst hängen andere ab';
    throw new Failure(DEPENDENTS_RUNNING, { id: 'ServiceHasDependentServices', category: 'InvalidOperation', text });
  }
  for (const service of [...dependents, name]) setServiceStatus(host, service, 'Stopped');
}

function instanceIdOf({ path }: Disk): string {
  return path
    .replace(/^\\\\\?\\|#\{[^}]*\}$/g, '')
    .replaceAll('#', '\\')
    .toUpperCase();
}

const CIM_CLASSES: Record<string, ((host: HostState) => Row[]) | undefined> = {
  Win32_OperatingSystem: (host) => [
    {
      Caption: `Microsoft Windows Server ${windowsVersion(host)} Datacenter`,
      BuildNumber: String(BUILDS[windowsVersion(host)]),
      Version: `10.0.${BUILDS[windowsVersion(host)]}`,
      CSName: hostName(host).toUpperCase(),
    },
  ],
  Win32_BIOS: (host) => [{ SerialNumber: host.biosSerialNumber ?? stableGuid(hostName(host)) }],
  Win32_DiskDrive: (host) =>
    presentDisks(host).map((disk) => ({
      Index: disk.number,
      DeviceID: physicalDrive(disk),
      PNPDeviceID: instanceIdOf(disk),
      Model: modelOf(disk),
      SCSILogicalUnit: busTypeOf(disk) === NVME ? 0 : disk.lun,
      Size: String(disk.size),
    })),
};

function getInstances({ host, args }: Call): CimObject[] {
  const className = keyOf(CIM_CLASSES, args.text('ClassName') ?? '') ?? '';
  const inNamespace = /^root[\\/]cimv2$/i.test(args.text('Namespace') ?? 'root/cimv2');
  const rows = inNamespace ? CIM_CLASSES[className]?.(host) : undefined;
  if (!rows) throw new Failure(0x80041010, { category: 'MetadataError', text: 'Ungültige Klasse' });
  if (args.has('Filter')) throw new Failure(0x80041017, { category: 'InvalidArgument', text: 'Ungültige Abfrage' });
  return rows.map((properties) => ({ className, properties }));
}

function parentOf(disk: Disk): string {
  const { controller, iscsi, file } = disk.state;
  if (controller) return `VMBUS\\${VMBUS_STORAGE}\\{${controller.replace(/[{}]/g, '')}}`;
  if (iscsi) return 'ROOT\\ISCSIPRT\\0000';
  return file === undefined ? 'PCI\\VEN_1414&DEV_00A9\\5&1A2B3C4D&0&0' : 'ROOT\\VDRVROOT\\0000';
}

function getDeviceProperties({ host, args }: Call): CimObject[] {
  const KeyName = 'DEVPKEY_Device_Parent';
  const devices = presentDisks(host).map((disk) =>
    item(disk, 'Win32_PnPDevicePropertyString', { InstanceId: instanceIdOf(disk), KeyName, Data: parentOf(disk) }),
  );
  const found = objectsOf(select(args, devices, { InstanceId: 'InstanceId' }));
  return !args.has('KeyName') || args.texts('KeyName').some((name) => sameName(name, KeyName)) ? found : [];
}

export const SYSTEM_CMDLETS = {
  'Get-Service': {
    takes: 'ServiceController',
    run: (call) =>
      findServices(call)
        .flatMap((name) => (call.args.flag('DependentServices') ? dependentsOf(name) : name))
        .map((name) => serviceObject(call.host, name)),
  },
  'Start-Service': controlling(startService),
  'Stop-Service': controlling(stopService),
  'Get-CimInstance': { run: getInstances },
  'Get-PnpDeviceProperty': { run: getDeviceProperties },
} satisfies Record<string, Definition>;
