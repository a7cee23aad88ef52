import { isIPv6 } from 'node:net';
import * as z from 'zod';
import type { Portal } from '../../host/iscsi/index.js';
import { portalName } from '../../storage/iscsi/errors.js';
import { type Attributes, invalid, quoted } from '../attributes.js';

const ISCSI_PORT = 3260;
const MOST_PORTALS = 32;

/** `targetPortal` first, and each portal once. */
export function portalsOf(attributes: Attributes): Portal[] {
  const first = attributes.text('targetPortal') ?? attributes.text('portal');
  const portals = [
    ...(first === undefined ? [] : [parsePortal('targetPortal', first)]),
    ...listIn(attributes.lines('portals') ?? '').map((text) => parsePortal('portals', text)),
  ];
  if (portals.length === 0) throw invalid('The attribute targetPortal is missing. Give one such as 192.0.2.20:3260.');
  if (portals.length > MOST_PORTALS)
    throw invalid(`portals lists more than ${MOST_PORTALS} portals, which is all that Windows can use.`);
  return [...new Map(portals.map((portal) => [portalName(portal), portal])).values()];
}

function listIn(text: string): string[] {
  const parts = isJsonArray(text) ? parseJsonArray(text) : text.split(/[,\n]/);
  return parts.map((part) => part.trim()).filter(Boolean);
}

/** A list can also begin with a bracket because its first portal is an IPv6 address. */
function isJsonArray(text: string): boolean {
  return text.startsWith('[') && !isIPv6(/^\[([^\]]*)\]/.exec(text)?.[1] ?? '');
}

function parseJsonArray(text: string): string[] {
  try {
    return z.array(z.string()).parse(JSON.parse(text));
  } catch {
    throw invalid(`portals must be a JSON array of strings, or a list joined by commas, not ${quoted(text)}.`);
  }
}

function parsePortal(field: string, text: string): Portal {
  const [, host = '', port = `${ISCSI_PORT}`] = isIPv6(text)
    ? ['', text]
    : (/^(\[.*\]|[^:]*)(?::(\d+))?$/.exec(text) ?? []);
  const address = host.replace(/^\[(.*)\]$/, '$1').toLowerCase();
  const isHost = isIPv6(address) || /^\w[\w.-]{0,252}$/.test(address);
  if (!isHost || Number(port) < 1 || Number(port) > 65535) {
    throw invalid(`${field} must be host, host:port or [IPv6]:port, not ${quoted(text)}.`);
  }
  return { address, port: Number(port) };
}
