import type { Host } from '../../host/index.js';
import { IscsiCode, type Portal, type Session } from '../../host/iscsi/index.js';
import { hasCode } from '../../machine/errors.js';
import type { Network } from '../../machine/machine.js';
import { Refusal } from '../../util/errors.js';
import type { IscsiDevice } from '../sources.js';
import { explain, portalName } from './errors.js';

export const INITIATOR_SERVICE = 'MSiSCSI';

export async function startInitiator(host: Host): Promise<void> {
  const service = await host.system.service(INITIATOR_SERVICE);
  if (service?.status === 'Running') return;
  if (!service || service.startType === 'Disabled') {
    throw new Refusal(
      'precondition',
      `The iSCSI initiator service is ${service ? 'disabled' : 'not installed'} on this node. Run: Set-Service ${INITIATOR_SERVICE} -StartupType Automatic`,
    );
  }
  await host.system.startService(INITIATOR_SERVICE);
}

export async function requireMultipath(host: Host, { iqn, portals }: IscsiDevice): Promise<void> {
  if (await host.iscsi.multipathEnabled()) return;
  throw new Refusal(
    'precondition',
    `The volume names ${portals.length} portals of ${iqn}, but MPIO is not set up on this node. Name one portal, or run Install-WindowsFeature Multipath-IO and Enable-MSDSMAutomaticClaim -BusType iSCSI, and restart the node.`,
  );
}

/** The portals that none of these sessions goes through. */
export async function portalsWithoutSession(
  host: Host,
  network: Network,
  portals: Portal[],
  sessions: Session[],
): Promise<Portal[]> {
  const connected = new Set<string>();
  for (const session of sessions) {
    const portal = await host.iscsi.portalOf(session);
    if (portal) connected.add(comparable(portal));
  }
  const missing: Portal[] = [];
  for (const portal of portals) {
    const addresses = connected.size > 0 ? [portal.address, ...(await network.resolve(portal.address))] : [];
    if (!addresses.some((address) => connected.has(comparable({ address, port: portal.port })))) missing.push(portal);
  }
  return missing;
}

/** An IPv6 address has many spellings, and URL knows the shortest. */
function comparable(portal: Portal): string {
  const name = portalName(portal).toLowerCase();
  return URL.canParse(`iscsi://${name}`) ? new URL(`iscsi://${name}`).host : name;
}

export async function logIn(host: Host, device: IscsiDevice, portal: Portal): Promise<void> {
  const { iqn, chap, discoveryChap, portals } = device;
  try {
    await host.iscsi.discover(portal, { chap: discoveryChap });
  } catch (error) {
    throw explain(`Cannot discover the targets of ${portalName(portal)}`, error);
  }
  try {
    await host.iscsi.logIn(portal, iqn, { chap, multipath: portals.length > 1 });
  } catch (error) {
    if (hasCode(error, IscsiCode.alreadyLoggedIn)) return;
    throw explain(`Cannot log in to ${iqn} at ${portalName(portal)}${chap ? '' : ' without CHAP'}`, error);
  }
}
