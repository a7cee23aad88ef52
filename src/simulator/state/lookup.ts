import { pathKey } from '../../util/windows-path.js';
import { driveLetter, hasVolume, type Partition, partitionsOf } from './disks.js';
import type { MappingState } from './host-state.js';
import { perState } from './memo.js';

/** What every file operation asks of the state. */
export interface Lookup {
  /** Of the volumes that Windows sees. */
  volumeByGuid: Map<string, Partition>;
  volumeByLetter: Map<string, Partition>;
  mappingByPath: Map<string, MappingState>;
  knownGuids: Set<string>;
}

export const lookupOf = perState((host): Lookup => {
  const partitions = partitionsOf(host);
  const volumes = partitions.filter(hasVolume);
  return {
    volumeByGuid: new Map(volumes.map((volume) => [volume.guid, volume])),
    volumeByLetter: new Map(volumes.map((volume) => [driveLetter(volume) ?? '', volume])),
    mappingByPath: new Map(host.mappings?.map((mapping) => [pathKey(mapping.remotePath ?? ''), mapping])),
    knownGuids: new Set(partitions.map(({ guid }) => guid)),
  };
});
