import { isIP } from 'node:net';
import type { Network } from '../machine/machine.js';
import type { SimulatedNode } from './node.js';
import { addresses, hostName, type HostState } from './state/host-state.js';
import { sameName } from './state/names.js';
import { findServer } from './state/shares.js';

export function lookUp(host: HostState, name: string): string[] {
  if (isIP(name)) return [name];
  const known = findServer(host, name)?.names?.filter((other) => isIP(other)) ?? [];
  if (known.length > 0) return known;
  if (sameName(name, 'localhost')) return ['127.0.0.1'];
  return sameName(name, hostName(host)) ? addresses(host) : [];
}

export function simulatedNetwork(node: SimulatedNode): Network {
  return {
    hostName: () => hostName(node.scene().host),
    addresses: () => addresses(node.scene().host),
    resolve: (name) => Promise.resolve().then(() => lookUp(node.scene().host, name.replace(/\.$/, ''))),
  };
}
