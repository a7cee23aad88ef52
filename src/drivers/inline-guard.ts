import { BlockList, isIP } from 'node:net';
import type { Network } from '../machine/machine.js';
import { serverOf, shareOf } from '../storage/smb/unc.js';
import { Refusal } from '../util/errors.js';

export interface InlineGuardOptions {
  network: Network;
  nodeName: string;
  /** Names, or `*.suffix`. Empty allows any. */
  servers: readonly string[];
}

/** Any pod's author writes an inline volume, and we mount it as SYSTEM. This says where one may not lead. */
export class InlineGuard {
  readonly #options: InlineGuardOptions;

  constructor(options: InlineGuardOptions) {
    this.#options = options;
  }

  async check(path: string, writtenServer = serverOf(path)): Promise<void> {
    if (/^([a-z]|admin|print|fax)\$$/i.test(shareOf(path))) {
      throw new Refusal(
        'invalid',
        `An inline volume cannot use the administrative share in ${path}. Use an ordinary share.`,
      );
    }
    if (!this.#isAllowed(plainName(writtenServer))) {
      const allowed = this.#options.servers.join(', ');
      throw new Refusal(
        'denied',
        `Inline volumes may not use the server ${writtenServer}: the node's inline-servers setting allows only ${allowed}.`,
      );
    }
    if (await this.#isThisNode(plainName(serverOf(path)))) {
      throw new Refusal(
        'invalid',
        `An inline volume cannot use a share of the node itself, which ${serverOf(path)} is.`,
      );
    }
  }

  #isAllowed(server: string): boolean {
    const patterns = this.#options.servers.map(plainName);
    return (
      patterns.length === 0 ||
      patterns.some((pattern) => (pattern.startsWith('*.') ? server.endsWith(pattern.slice(1)) : server === pattern))
    );
  }

  async #isThisNode(server: string): Promise<boolean> {
    const { network, nodeName } = this.#options;
    const literal = addressIn(server);
    if (literal === undefined) {
      const ownNames = ['localhost', 'loopback', network.hostName(), nodeName].map((name) =>
        firstLabel(plainName(name)),
      );
      if (ownNames.includes(firstLabel(server)) || server.endsWith('.localhost')) return true;
    }
    const own = new BlockList();
    own.addSubnet('127.0.0.0', 8);
    own.addSubnet('0.0.0.0', 8);
    own.addRange('::', '::1', 'ipv6');
    for (const address of network.addresses().map(withoutZone)) own.addAddress(address, family(address));
    const addresses = literal === undefined ? await network.resolve(server) : [literal];
    return addresses.map(withoutZone).some((address) => own.check(address, family(address)));
  }
}

/** Windows' resolver folds wide and other look-alike letters before it looks a name up. */
function plainName(name: string): string {
  return name.normalize('NFKC').toLowerCase().replace(/\.$/, '');
}

function firstLabel(name: string): string {
  return name.split('.')[0] ?? name;
}

function withoutZone(address: string): string {
  return address.split('%')[0] ?? address;
}

function family(address: string): 'ipv4' | 'ipv6' {
  return isIP(address) === 6 ? 'ipv6' : 'ipv4';
}

/** The address that a name spells, in any form that Windows takes: `127.1`, `2130706433`, `--1.ipv6-literal.net`. */
function addressIn(server: string): string | undefined {
  const literal = /^(.*)\.ipv6-literal\.net$/.exec(server)?.[1]?.replaceAll('-', ':').replace(/s.*/, '');
  const address = literal ?? (URL.canParse(`http://${server}`) ? new URL(`http://${server}`).hostname : '');
  return isIP(address) === 0 ? undefined : address;
}
