import { lookup } from 'node:dns/promises';
import { hostname, networkInterfaces } from 'node:os';
import type { Network } from '../machine.js';

export const network: Network = {
  hostName: hostname,
  addresses: () => Object.values(networkInterfaces()).flatMap((adapter = []) => adapter.map(({ address }) => address)),
  async resolve(name) {
    if (name === '' || name.includes('\0')) return [];
    // `lookup` asks Windows, as the SMB client does, so the hosts file and the search suffixes count.
    const found = await lookup(name, { all: true }).catch(() => []);
    return [...new Set(found.map(({ address }) => address))];
  },
};
