import { readFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { join } from 'node:path';
import type { Connection } from './connection.js';

export type Environment = Readonly<Record<string, string | undefined>>;

/** The pod's own account. Undefined outside a pod. */
export function serviceAccountConnection(env: Environment): Connection | undefined {
  const host = env.KUBERNETES_SERVICE_HOST;
  if (!host) return undefined;
  // A HostProcess container sees the node's file system, with its own mounts under this folder.
  const folder = join(env.CONTAINER_SANDBOX_MOUNT_POINT || '/', 'var/run/secrets/kubernetes.io/serviceaccount');
  const read = async (name: string): Promise<string> => (await readFile(join(folder, name), 'utf8')).trim();
  return {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${env.KUBERNETES_SERVICE_PORT || '443'}`,
    async namespace() {
      return (await read('namespace')) || 'default';
    },
    // Read for each request, since kubelet rotates the token.
    async authenticate() {
      return { ca: await read('ca.crt'), headers: { authorization: `Bearer ${await read('token')}` } };
    },
  };
}
