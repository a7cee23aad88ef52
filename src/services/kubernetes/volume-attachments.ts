import type { V1VolumeAttachment } from '@kubernetes/client-node';
import { messageOf, Refusal } from '../../util/errors.js';
import { exchange } from '../http.js';
import { parseObject } from '../text.js';
import type { Connection } from './connection.js';

interface Page {
  items: V1VolumeAttachment[];
  metadata?: { continue?: string };
}

const PAGE_SIZE = 500;
const RULE = '{apiGroups: ["storage.k8s.io"], resources: ["volumeattachments"], verbs: ["list"]}';

export class VolumeAttachments {
  constructor(
    private readonly connection: Connection,
    private readonly timeoutMs: number,
  ) {}

  /** The names of a driver's volumes that are attached to a node. The API cannot select by node, so this reads all. */
  async volumesOn(nodeName: string, driver: string): Promise<string[]> {
    const names: string[] = [];
    let next: string | undefined;
    do {
      const { items, metadata } = await this.#page(next);
      const ours = items.filter(({ spec }) => spec.nodeName === nodeName && spec.attacher === driver);
      names.push(...ours.map(({ spec, metadata }) => spec.source.persistentVolumeName ?? metadata?.name ?? ''));
      next = metadata?.continue;
    } while (next);
    return names;
  }

  async #page(next: string | undefined): Promise<Page> {
    const { connection, timeoutMs } = this;
    const url = new URL(`${connection.server}/apis/storage.k8s.io/v1/volumeattachments`);
    url.search = new URLSearchParams({ limit: String(PAGE_SIZE), ...(next && { continue: next }) }).toString();
    const { status, text } = await connection
      .authenticate()
      .then((options) => exchange(url, { ...options, timeoutMs }))
      .catch((error: unknown) => {
        throw failure('unavailable', `the Kubernetes API at ${url.origin} cannot be reached (${messageOf(error)})`);
      });
    if (status === 403) throw failure('denied', `wincsi's service account needs the RBAC rule ${RULE}`);
    const page = parseObject(text);
    if (status === 200 && Array.isArray(page?.items)) return page as unknown as Page;
    throw failure('unavailable', `the Kubernetes API gave no list (HTTP ${status})`);
  }
}

function failure(reason: Refusal['reason'], why: string): Refusal {
  return new Refusal(reason, `Cannot list VolumeAttachments: ${why}.`);
}
