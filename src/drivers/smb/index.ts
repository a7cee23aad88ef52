import type { Kubernetes } from '../../services/kubernetes/index.js';
import type { Share, ShareCredential, ShareSource } from '../../storage/sources.js';
import { Refusal } from '../../util/errors.js';
import { Attributes, invalid, quoted } from '../attributes.js';
import type { Driver, DriverRequest } from '../driver.js';
import { SHARE_ATTRIBUTES, shareOptions } from '../share-options.js';
import { pathSegments, serverName, uncPath } from '../share-path.js';
import { accountOf } from './account.js';

export interface SmbDriverOptions {
  name: string;
  requirePrivacy: boolean;
  clusterDomain: string;
  kubernetes: Kubernetes | undefined;
}

export function smbDriver(options: SmbDriverOptions): Driver {
  return {
    name: options.name,
    features: { stage: true, expand: false, topology: false },
    modes: { persistent: true, inline: true },
    attributes: [
      {
        name: 'source',
        meaning: 'Required: `//server/share[/folder]`. The server can be a Service, `name.namespace.svc`.',
        recorded: true,
      },
      {
        name: 'subDir',
        meaning:
          'A folder below `source`, which must exist. `${pvc.metadata.name}`, `${pvc.metadata.namespace}` and `${pv.metadata.name}` are filled in.',
        recorded: true,
      },
      {
        name: 'secretName',
        meaning: "Inline volumes only: a Secret in the pod's namespace, in place of `nodePublishSecretRef`.",
        recorded: true,
      },
      ...SHARE_ATTRIBUTES,
    ],
    describe: (request) => describe(request, options),
  };
}

function describe(
  request: DriverRequest,
  { requirePrivacy, clusterDomain, kubernetes }: SmbDriverOptions,
): ShareSource {
  const attributes = new Attributes(request.attributes);
  const source = attributes.required('source', '//server/share');
  const [, host, rest = ''] = /^[\\/]{2}([^\\/]+)(.*)$/.exec(source) ?? [];
  if (host === undefined) throw invalid(`source must look like //server/share, and ${quoted(source)} does not.`);
  const server = serverName('source', host);
  const inSource = pathSegments('source', rest);
  // Checked alone first, so that subDir cannot stand in for the share.
  uncPath('source', server, inSource);
  const segments = [...inSource, ...pathSegments('subDir', attributes.substitute(attributes.text('subDir') ?? ''))];
  const path = uncPath('source with subDir', server, segments);
  const service = kubernetes && serviceNamed(server, clusterDomain);
  return {
    kind: 'share',
    options: shareOptions(request, requirePrivacy),
    path: service ? undefined : path,
    async resolve(): Promise<Share> {
      const credential = await credentialOf(request, kubernetes);
      if (!service) return { path, credential };
      // The host has no cluster DNS.
      const address = await kubernetes.serviceAddress(service.namespace, service.name);
      return {
        path: uncPath('source', serverName(`The address of ${server}`, address), segments),
        credential,
        writtenServer: server,
      };
    },
  };
}

function serviceNamed(server: string, clusterDomain: string): { name: string; namespace: string } | undefined {
  const [name, namespace, kind, ...domain] = server.toLowerCase().replace(/\.$/, '').split('.');
  const inCluster = ['', 'cluster.local', clusterDomain.toLowerCase()].includes(domain.join('.'));
  return name && namespace && kind === 'svc' && inCluster ? { name, namespace } : undefined;
}

async function credentialOf(request: DriverRequest, kubernetes: Kubernetes | undefined): Promise<ShareCredential> {
  const { secrets, pod, inline } = request;
  const reference = inline ? 'nodePublishSecretRef' : 'nodeStageSecretRef';
  if (Object.keys(secrets).some((key) => !key.startsWith('csi.storage.k8s.io/')))
    return accountOf(secrets, `The Secret in ${reference}`);
  const secretName = inline ? new Attributes(request.attributes).text('secretName') : undefined;
  if (secretName === undefined || !pod) {
    throw invalid(
      `The volume has no username and no password. Name a Secret that holds them in ${reference}${inline ? ' or secretName' : ''}.`,
    );
  }
  if (!kubernetes) {
    throw new Refusal(
      'precondition',
      `Cannot read the Secret in secretName, because wincsi has no Kubernetes API configured. Use ${reference}.`,
    );
  }
  return accountOf(await kubernetes.readSecret(pod.namespace, secretName), `Secret ${pod.namespace}/${secretName}`);
}
