import { type CloudConfigs, PUBLIC_CLOUD } from '../../services/azure/index.js';
import { messageOf } from '../../util/errors.js';
import type { Log } from '../../util/log.js';

/** The end of a storage account's host name in this cloud. It never changes, so one answer is kept. */
export class StorageSuffix {
  #known: string | undefined;

  constructor(
    private readonly configs: CloudConfigs,
    private readonly log: Log,
  ) {}

  /** The node's file comes first, so that a volume that brings its key needs no API. An inline one stops there. */
  async find(inline: boolean): Promise<string> {
    if (this.#known !== undefined) return this.#known;
    try {
      const config = (await this.configs.readOnNode()) ?? (inline ? undefined : await this.configs.read());
      this.#known = config?.cloud.storageSuffix;
    } catch (error) {
      this.log.warn({ why: messageOf(error) }, "Cannot read the cloud config, so Azure's public cloud is assumed.");
    }
    return this.#known ?? PUBLIC_CLOUD.storageSuffix;
  }
}
