import type { V1PersistentVolume } from '@kubernetes/client-node';
import { isObjectName, type Rest } from './rest.js';

export interface PersistentVolumeQuery {
  /** Spares a list of all the cluster's volumes. */
  name?: string | undefined;
  driver: string;
  volumeHandle: string;
}

export interface PersistentVolume {
  name: string;
  attributes: Record<string, string>;
  mountOptions: string[];
  /** Empty when none is given. */
  fsType: string;
  stageSecret?: { namespace: string; name: string } | undefined;
}

interface CsiSource {
  driver: string;
  volumeHandle: string;
  volumeAttributes?: Record<string, string>;
  fsType?: string;
  nodeStageSecretRef?: { namespace?: string; name?: string };
}

export async function findPersistentVolume(
  rest: Rest,
  query: PersistentVolumeQuery,
): Promise<PersistentVolume | undefined> {
  const { name } = query;
  if (name !== undefined && isObjectName(name)) {
    const named = await rest.find<V1PersistentVolume>({ resource: 'persistentvolumes', name });
    const volume = named && describeIfMatching(named, query);
    if (volume) return volume;
  }
  for await (const item of rest.list<V1PersistentVolume>('persistentvolumes')) {
    const volume = describeIfMatching(item, query);
    if (volume) return volume;
  }
  return undefined;
}

function describeIfMatching(volume: V1PersistentVolume, query: PersistentVolumeQuery): PersistentVolume | undefined {
  const csi: CsiSource | undefined = volume.spec?.csi ?? migratedAzureFile(volume);
  if (csi?.driver !== query.driver || csi.volumeHandle !== query.volumeHandle) return undefined;
  const { namespace, name } = csi.nodeStageSecretRef ?? {};
  return {
    name: volume.metadata?.name ?? '',
    attributes: csi.volumeAttributes ?? {},
    mountOptions: volume.spec?.mountOptions ?? [],
    fsType: csi.fsType ?? '',
    stageSecret: namespace && name ? { namespace, name } : undefined,
  };
}

/** What kubelet makes of an in-tree `azureFile` volume before it calls the driver. */
function migratedAzureFile({ metadata, spec }: V1PersistentVolume): CsiSource | undefined {
  if (!spec?.azureFile) return undefined;
  const { secretName, shareName, secretNamespace } = spec.azureFile;
  const namespace = secretNamespace ?? spec.claimRef?.namespace ?? 'default';
  const resourceGroup = metadata?.annotations?.['kubernetes.io/azure-file-resource-group'] ?? '';
  const account = /azure-storage-account-(.+)-secret/.exec(secretName)?.[1] ?? secretName;
  return {
    driver: 'file.csi.azure.com',
    volumeHandle: [resourceGroup, account, shareName, metadata?.name, namespace].join('#'),
    volumeAttributes: { sharename: shareName },
    nodeStageSecretRef: { namespace, name: secretName },
  };
}
