import { isIPv6 } from 'node:net';
import { IscsiCode, type Portal } from '../../host/iscsi/index.js';
import { explainBy, type Explanation, type Explanations } from '../explanations.js';

const BAD_SECRET: Explanation = [
  'invalid',
  'Windows does not accept the CHAP secret',
  'It must have 12 to 16 bytes, and differ from the mutual one.',
];
const UNREACHABLE: Explanation = [
  'unavailable',
  'the portal cannot be reached',
  'Check its address and port, and the network.',
];

const EXPLANATIONS: Explanations = {
  [IscsiCode.connectionFailed]: UNREACHABLE,
  [IscsiCode.portalNotFound]: UNREACHABLE,
  [IscsiCode.authenticationFailed]: [
    'denied',
    'CHAP authentication failed',
    "Check the CHAP user and secrets in the volume's Secret against the target's.",
  ],
  [IscsiCode.notAuthorised]: [
    'denied',
    'the target does not admit this node',
    "Add the node's IQN, which wincsi doctor shows, to the target's access list.",
  ],
  [IscsiCode.targetNotFound]: [
    'not-found',
    'the portal does not list that target',
    "Check iqn, and that the target is shown to this node's IQN.",
  ],
  [IscsiCode.serviceNotRunning]: [
    'unavailable',
    'the iSCSI initiator service is not running',
    'Start the service MSiSCSI.',
  ],
  [IscsiCode.sessionBusy]: ['unavailable', 'the session is busy', 'It is tried again.'],
  [IscsiCode.deviceInUse]: [
    'unavailable',
    'a disk of the target is still in use',
    'It is tried again, and never forced.',
  ],
  0xafff0048: BAD_SECRET,
  0xefff004a: BAD_SECRET,
  0xefff004b: BAD_SECRET,
  0xefff004c: BAD_SECRET,
  0xefff004d: ['invalid', 'Windows does not accept the CHAP user name', 'Correct the Secret.'],
};

export function portalName({ address, port }: Portal): string {
  return `${isIPv6(address) ? `[${address}]` : address}:${port}`;
}

export function explain(what: string, error: unknown): unknown {
  return explainBy(EXPLANATIONS, what, error);
}
