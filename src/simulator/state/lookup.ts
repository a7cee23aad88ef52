import { pathKey } from '../../util/windows-path.js';
import { driveLetter, hasVolume, type Partition, partitionsOf } from './disks.js';
import type { HostState, MappingState } from './host-state.js';

/** What every file operation asks of the state. */
export interface Lookup {
  /** Of the volumes that Windows sees. */
  volumeByGuid: Map<string, Partition>;
  volumeByLetter: Map<string, Partition>;
  mappingByPath: Map<string, MappingState>;
  knownGuids: Set<string>;
}

const lookups = new WeakMap<HostState, Lookup>();

/** Built once for each state, so it does not show changes made to a draft afterwards. */
export function lookupOf(host: HostState): Lookup {
  let lookup = lookups.get(host);
  if (!lookup) {
    const partitions = partitionsOf(host);
    const volumes = partitions.filter(hasVolume);
    lookup = {
      volumeByGuid: new Map(volumes.map((volume) => [volume.guid, volume])),
      volumeByLetter: new Map(volumes.map((volume) => [driveLetter(volume) ?? '', volume])),
      mappingByPath: new Map(host.mappings?.map((mapping) => [pathKey(mapping.remotePath ?? ''), mapping])),
      knownGuids: new Set(partitions.map(({ guid }) => guid)),
    };
    lookups.set(host, lookup);
  }
  return lookup;
}
