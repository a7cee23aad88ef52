import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { openKubernetes } from '../../src/services/kubernetes/index.js';
import { serviceAccountConnection } from '../../src/services/kubernetes/service-account.js';
import { loopbackCertificate } from '../support/certificate.js';
import { clusterNode, type KubeApi, startKubeApi } from '../support/kube-api.js';
import { refusal } from '../support/refusal.js';

const accountFile = (api: KubeApi, name: string) =>
  join(api.env.CONTAINER_SANDBOX_MOUNT_POINT!, 'var/run/secrets/kubernetes.io/serviceaccount', name);
const open = (kubeconfig: string) => openKubernetes({ kubeconfig, env: {}, inCluster: false })!;

describe('in a pod', () => {
  test('there is no API without the variables, or where the pod may not be used', async () => {
    const api = await startKubeApi();
    expect(openKubernetes({ env: { KUBECONFIG: api.kubeconfig }, inCluster: true })).toBeUndefined();
    expect(openKubernetes({ env: api.env, inCluster: false })).toBeUndefined();
  });

  test('follows a rotated token', async () => {
    const api = await startKubeApi(clusterNode('a'));
    const client = api.client();
    expect(await client.namespace()).toBe('wincsi');
    expect(await client.readNode('a')).toBeDefined();
    api.rotateToken();
    expect(await client.readNode('a')).toBeDefined();
  });

  test('sends nothing to a server that its CA does not vouch for', async () => {
    const api = await startKubeApi(clusterNode('a'));
    writeFileSync(accountFile(api, 'ca.crt'), loopbackCertificate().cert);
    await expect(api.client().readNode('a')).rejects.toMatchObject(refusal('unavailable', /certificate/));
    expect(api.requests).toEqual([]);
  });

  test('names a missing token file, and tells a rejected token', async () => {
    const api = await startKubeApi();
    writeFileSync(accountFile(api, 'token'), 'expired');
    await expect(api.client().readNode('a')).rejects.toThrow(/rejects wincsi's credentials/);
    rmSync(accountFile(api, 'token'));
    await expect(api.client().readNode('a')).rejects.toThrow(/serviceaccount.token/);
  });

  test('brackets an IPv6 address', () => {
    expect(serviceAccountConnection({ KUBERNETES_SERVICE_HOST: 'fd00::1' })?.server).toBe('https://[fd00::1]:443');
  });
});

describe('with a kubeconfig', () => {
  test.each(['utf8', 'utf16le'] as const)('reads one saved as %s with a byte order mark', async (encoding) => {
    const api = await startKubeApi(clusterNode('a'));
    writeFileSync(api.kubeconfig, `\uFEFF${readFileSync(api.kubeconfig, 'utf8')}\r\n`, encoding);
    expect(await open(api.kubeconfig).namespace()).toBe('wincsi');
    expect(await open(api.kubeconfig).readNode('a')).toBeDefined();
  });

  test("overrides the pod's account, and has the namespace default unless it says otherwise", async () => {
    const [own, other] = [await startKubeApi(), await startKubeApi(clusterNode('a'))];
    writeFileSync(other.kubeconfig, readFileSync(other.kubeconfig, 'utf8').replace(',"namespace":"wincsi"', ''));
    const client = openKubernetes({ kubeconfig: other.kubeconfig, env: own.env, inCluster: true })!;
    expect(await client.readNode('a')).toBeDefined();
    expect(await client.namespace()).toBe('default');
    expect(own.requests).toEqual([]);
  });

  test.each<[string, (good: string) => string, RegExp]>([
    ['empty', () => '', /empty/],
    ['broken', () => 'users:\n- token: "s3cr3t\n  x: [', /not valid YAML at line \d/],
    ['no context', (good) => good.replace('"current-context":"test",', ''), /no current-context/],
    ['wrong context', (good) => good.replace('context":"test"', 'context":"prod"'), /no context named "prod"/],
    ['wrong user', (good) => good.replace('"user":"test"', '"user":"me"'), /no user named "me"/],
    ['no scheme', (good) => good.replace('https://', ''), /needs a `server`/],
    ['plain http', (good) => good.replace('https://', 'http://'), /insecure-skip-tls-verify/],
  ])('refuses at once: %s', async (_, spoil, says) => {
    const { kubeconfig } = await startKubeApi();
    writeFileSync(kubeconfig, spoil(readFileSync(kubeconfig, 'utf8')));
    expect(() => open(kubeconfig)).toThrow(says);
    expect(() => open(kubeconfig)).toThrow(kubeconfig);
    expect(() => open(kubeconfig)).not.toThrow(/s3cr3t/);
  });

  test('names one that is missing', async () => {
    const { kubeconfig } = await startKubeApi();
    expect(() => open(`${kubeconfig}.absent`)).toThrow(/kubeconfig\.absent: it cannot be read/);
  });
});
