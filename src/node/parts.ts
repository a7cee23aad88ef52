import type { Driver } from '../drivers/driver.js';
import { InlineGuard } from '../drivers/inline-guard.js';
import type { Host } from '../host/index.js';
import type { Machine } from '../machine/machine.js';
import type { Kubernetes } from '../services/kubernetes/index.js';
import { DiskFinder } from '../storage/disks/finder.js';
import { Formatter } from '../storage/disks/formatter.js';
import { DiskLifeCycle } from '../storage/disks/life-cycle.js';
import { IscsiSessions } from '../storage/iscsi/sessions.js';
import { LunClaims } from '../storage/lun-claims.js';
import { RecordFolder } from '../storage/records.js';
import { ScratchFiles } from '../storage/scratch-files.js';
import { Mappings } from '../storage/smb/mappings.js';
import type { Log } from '../util/log.js';
import { Devices } from './devices.js';
import { DiskMounts } from './disk-mounts.js';
import { foreignShareUsers } from './foreign-links.js';
import { Health } from './health.js';
import { KubeletFolder } from './kubelet-folder.js';
import { Notifier } from './notifier.js';
import { PathLocks } from './path-locks.js';
import { Publishing } from './publishing.js';
import { Recall } from './recall.js';
import { ShareMounts } from './share-mounts.js';
import { Staging } from './staging.js';
import { Volumes } from './volumes.js';

/** Sizes are in bytes, and durations in milliseconds. */
export interface NodeSettings {
  kubeletDir: string;
  namespace: string | undefined;
  requirePrivacy: boolean;
  allowOtherAccount: boolean;
  inlineServers: readonly string[];
  diskWait: number;
  iscsiClaims: boolean;
  vhdxDir: string;
  vhdxMaxSize: number;
  vhdxMaxTotal: number | undefined;
  repairInterval: number;
}

export interface NodeOptions {
  machine: Machine;
  host: Host;
  kubernetes: Kubernetes | undefined;
  drivers: readonly Driver[];
  nodeName: string;
  settings: NodeSettings;
  log: Log;
  onRepair?: ((driver: string, succeeded: boolean) => void) | undefined;
}

export interface NodeParts {
  host: Host;
  log: Log;
  kubelet: KubeletFolder;
  records: RecordFolder;
  /** The drivers whose volumes this process looks after. Every other link is foreign. */
  inCharge: Set<string>;
  /** Pods' links to shares that were there at the start and are not ours. */
  foreignPodLinks: Set<string>;
  locks: PathLocks;
  volumes: Volumes;
  mappings: Mappings;
  sessions: IscsiSessions;
  scratch: ScratchFiles;
  disks: DiskMounts;
  health: Health;
  staging: Staging;
  publishing: Publishing;
}

/** Reads the records, and puts the life cycle together around them. It changes nothing on the node. */
export async function openParts({
  machine,
  host,
  kubernetes,
  drivers,
  nodeName,
  settings,
  log,
  onRepair,
}: NodeOptions): Promise<NodeParts> {
  const { kubeletDir, requirePrivacy, allowOtherAccount } = settings;
  const { filesystem } = host;
  const records = new RecordFolder(machine, kubeletDir, log);
  await records.load();
  const kubelet = new KubeletFolder(machine.files, kubeletDir);
  const inCharge = new Set<string>();
  const foreignPodLinks = new Set<string>();
  const locks = new PathLocks();

  const mappings: Mappings = new Mappings({
    host,
    records,
    allowOtherAccount,
    log,
    foreignUsers: () => foreignShareUsers(kubelet, volumes, inCharge, foreignPodLinks),
  });
  const volumes = new Volumes(records, kubelet, mappings.users);
  const notifier = new Notifier(volumes, kubernetes, nodeName, log);
  const inlineGuard = new InlineGuard({ network: machine.network, nodeName, servers: settings.inlineServers });
  const shares = new ShareMounts({ filesystem, mappings, volumes, inlineGuard, notifier, log, requirePrivacy });

  const finder = new DiskFinder(host.disk, log);
  const sessions = new IscsiSessions(host, machine.network, records, log);
  const claims = new LunClaims({
    kubernetes,
    enabled: settings.iscsiClaims,
    namespace: settings.namespace,
    nodeName,
    log,
  });
  const scratch = new ScratchFiles(machine, host, {
    kubeletDir,
    dir: settings.vhdxDir,
    maxSize: settings.vhdxMaxSize,
    maxTotal: settings.vhdxMaxTotal,
  });
  const devices = new Devices({ host, finder, sessions, claims, scratch, volumes, diskWaitMs: settings.diskWait });
  const lifeCycle = new DiskLifeCycle(host, finder, new Formatter(host, records), log);
  const disks = new DiskMounts({ host, devices, lifeCycle, volumes, notifier, log });

  const recall = new Recall(volumes, new Map(drivers.map((driver) => [driver.name, driver])), kubernetes, log);
  const health = new Health({ filesystem, shares, disks, recall, notifier, onRepair });
  const staging = new Staging({ filesystem, volumes, shares, disks, recall, health, log });
  const publishing = new Publishing({ filesystem, volumes, staging, health, scratch, notifier, locks });
  return {
    host,
    log,
    kubelet,
    records,
    inCharge,
    foreignPodLinks,
    locks,
    volumes,
    mappings,
    sessions,
    scratch,
    disks,
    health,
    staging,
    publishing,
  };
}
