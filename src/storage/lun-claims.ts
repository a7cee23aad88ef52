import type { Kubernetes } from '../services/kubernetes/index.js';
import { digest } from '../util/digest.js';
import { Refusal } from '../util/errors.js';
import type { Log } from '../util/log.js';

export interface LunClaimsOptions {
  kubernetes: Kubernetes | undefined;
  enabled: boolean;
  /** Where the Leases are kept. Left out: wincsi's own namespace. */
  namespace?: string | undefined;
  nodeName: string;
  log: Log;
}

const OUT_OF_SERVICE = 'node.kubernetes.io/out-of-service';
const ATTEMPTS = 5;

/**
 * One writer for each iSCSI LUN in the cluster, through a Lease that names the node.
 * Time never frees a claim: a node that has lost the API can still be writing to the LUN.
 */
export class LunClaims {
  readonly #options: LunClaimsOptions;
  /** Undefined when claims are off. */
  readonly #api: Kubernetes | undefined;
  readonly #node: string;

  constructor(options: LunClaimsOptions) {
    this.#options = options;
    this.#api = options.enabled ? options.kubernetes : undefined;
    // kubelet names a Node after its host in lower case.
    this.#node = options.nodeName.toLowerCase();
  }

  get enabled(): boolean {
    return this.#api !== undefined;
  }

  async claim(iqn: string, lun: number): Promise<void> {
    const { enabled, log } = this.#options;
    const api = this.#api;
    if (!api) {
      const why = enabled ? 'no Kubernetes API is configured' : 'claims are switched off';
      log.warn(
        { iqn, lun },
        `The LUN is not claimed, since ${why}. Nothing stops another node from writing to it too.`,
      );
      return;
    }
    const { namespace, name } = await this.#address(api, iqn, lun);
    const what = `LUN ${lun} of ${iqn}`;
    const annotations = { 'wincsi.io/iqn': iqn.toLowerCase(), 'wincsi.io/lun': String(lun) };
    const ours = { namespace, name, holder: this.#node, annotations };

    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const lease = await api.leases.read(namespace, name);
      const rival = lease?.holder === this.#node ? undefined : lease?.holder;
      if (rival && !(await whyFenced(api, rival))) {
        throw new Refusal(
          'precondition',
          `${what} is in use on node ${rival}, and a second writer would destroy its file system. ` +
            'Stop the pod there (give a Deployment the Recreate strategy). If that node is switched off for good, ' +
            `delete its Node or taint it ${OUT_OF_SERVICE}. The claim is Lease ${namespace}/${name}.`,
        );
      }
      const fenced = await whyFenced(api, this.#node);
      if (fenced) {
        throw new Refusal(
          'precondition',
          `Cannot claim ${what}: this node, ${this.#node}, ${fenced}, so any other node could take the claim. ` +
            "Check --node-name and the Node's taints.",
        );
      }
      // Our own claim is written again too, which defeats a takeover that was decided on while we were out of service.
      if (await (lease ? api.leases.replace({ ...lease, ...ours }) : api.leases.create(ours))) {
        if (rival) log.warn({ iqn, lun, from: rival }, 'Took over the LUN from a node that is gone or out of service.');
        return;
      }
    }
    throw contended(namespace, name);
  }

  /** Frees this node's claim. Another node's, or none, is left as it is. */
  async release(iqn: string, lun: number): Promise<void> {
    const api = this.#api;
    if (!api) return;
    const { namespace, name } = await this.#address(api, iqn, lun);
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const lease = await api.leases.read(namespace, name);
      if (lease?.holder !== this.#node || (await api.leases.remove(lease))) return;
    }
    throw contended(namespace, name);
  }

  /** True when claims are off. Fails when the API cannot tell. */
  async holds(iqn: string, lun: number): Promise<boolean> {
    const api = this.#api;
    if (!api) return true;
    const { namespace, name } = await this.#address(api, iqn, lun);
    return (await api.leases.read(namespace, name))?.holder === this.#node;
  }

  /** Every version of wincsi in a cluster must arrive at the same name. */
  async #address(api: Kubernetes, iqn: string, lun: number): Promise<{ namespace: string; name: string }> {
    const target = digest(iqn.toLowerCase(), 32);
    return { namespace: this.#options.namespace || (await api.namespace()), name: `wincsi-iscsi-${target}-${lun}` };
  }
}

/** Why the cluster takes a node to be writing no more, if it does. */
async function whyFenced(api: Kubernetes, nodeName: string): Promise<string | undefined> {
  const node = await api.readNode(nodeName);
  if (!node) return 'is not a Node of the cluster';
  return node.taints.includes(OUT_OF_SERVICE) ? `is tainted ${OUT_OF_SERVICE}` : undefined;
}

function contended(namespace: string, name: string): Refusal {
  return new Refusal('unavailable', `Lease ${namespace}/${name} keeps changing: other nodes want the same LUN.`);
}
