import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { hostName, type HostState } from './state/host-state.js';
import { stableGuid } from './state/names.js';

export interface Imds {
  url: string;
  close(): Promise<void>;
}

function instanceOf(host: HostState): object {
  const name = hostName(host);
  const subscriptionId = stableGuid('subscription');
  const resourceGroupName = 'simulated';
  return {
    compute: {
      azEnvironment: 'AzurePublicCloud',
      location: '',
      zone: '',
      vmSize: '',
      name,
      osType: 'Windows',
      platformFaultDomain: '0',
      resourceGroupName,
      resourceId: `/subscriptions/${subscriptionId}/resourceGroups/${resourceGroupName}/providers/Microsoft.Compute/virtualMachines/${name}`,
      subscriptionId,
      vmId: stableGuid(name),
      vmScaleSetName: '',
      ...host.azure,
    },
  };
}

function answer(host: HostState, { method, headers, url = '/' }: IncomingMessage): [number, unknown] {
  const { pathname, searchParams } = new URL(url, 'http://imds');
  if (String(headers.metadata).toLowerCase() !== 'true')
    return [400, { error: 'The header "Metadata: true" is required.' }];
  if (headers['x-forwarded-for']) return [400, { error: 'A request must not come through a proxy.' }];
  if (method !== 'GET') return [405, { error: 'Only GET is allowed.' }];
  if (!searchParams.get('api-version')) return [400, { error: 'api-version is required.' }];
  let value: unknown = { metadata: { instance: instanceOf(host) } };
  const names = pathname.split('/').filter(Boolean);
  for (const name of names) {
    value = typeof value === 'object' && value && Object.hasOwn(value, name) ? Reflect.get(value, name) : undefined;
  }
  if (value === undefined || names.length < 2) return [404, { error: 'Not found.' }];
  if (typeof value === 'string' && searchParams.get('format') !== 'text')
    return [400, { error: 'A leaf needs format=text.' }];
  return [200, value];
}

/** Azure's instance metadata service, on loopback. It keeps no process alive. */
export async function startImds(currentHost: () => HostState): Promise<Imds> {
  const server = createServer((request, response) => {
    try {
      const host = currentHost();
      if (!host.azure) return void request.socket.destroy();
      const [status, body] = answer(host, request);
      const plain = typeof body === 'string';
      response.writeHead(status, { 'content-type': plain ? 'text/plain' : 'application/json' });
      response.end(plain ? body : JSON.stringify(body));
    } catch {
      response.writeHead(500).end();
    }
  });
  server.on('connection', (socket) => socket.unref());
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
