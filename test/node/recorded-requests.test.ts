// Replays what a real kubelet sent, call by call, through the whole plugin.
import { readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { expect, test } from 'vitest';
import { CsiClient } from '../../src/csi/client.js';
import { csiSocketPath, registrationSocketPath } from '../../src/csi/index.js';
import type { HostState } from '../../src/simulator/index.js';
import { dataDisk, pluginNode } from '../support/plugin-node.js';

const FOLDER = join(import.meta.dirname, '../csi/kubelet-requests');
const KUBELET = 'C:\\var\\lib\\kubelet';
const shares = (...names: string[]) => names.map((name) => ({ name, dir: `shares/${name}` }));
const host: HostState = {
  servers: [
    { names: ['smb.invalid'], accounts: { 'AZURE\\fakeuser': 'fake-pass' }, shares: shares('share') },
    {
      names: ['fakeacct.file.core.windows.net'],
      accounts: { 'AZURE\\fakeacct': 'ZmFrZQ==' },
      shares: shares('share1', 'share2'),
    },
  ],
  disks: [0, 1, 2, 3].map((lun) => dataDisk(lun)),
};

/** Some were recorded with PVs that no SMB driver could mount. Taking those down is still OK. */
const unmountable = (says: string) => ({
  failures: {
    NodeStageVolume: expect.stringMatching(`^INVALID_ARGUMENT .*${says}`),
    NodePublishVolume: expect.stringMatching('^FAILED_PRECONDITION .*not staged'),
    NodeGetVolumeStats: expect.stringMatching('^NOT_FOUND'),
  },
  mounted: [],
});
const mounts = (...mounted: string[]) => ({ failures: {}, mounted });

const EXPECTED: Record<string, object> = {
  'azuredisk-pv-default-fstype': mounts('azure-2 ntfs'),
  'azuredisk-pv': mounts('azure-1 ntfs'),
  'azurefile-inline': mounts('\\\\fakeacct.file.core.windows.net\\share2'),
  'azurefile-pv': mounts('\\\\fakeacct.file.core.windows.net\\share1'),
  expand: mounts('azure-3 ntfs'),
  fsgroup: mounts('azure-0 ntfs'),
  'inline-ephemeral': mounts('\\\\smb.invalid\\share'),
  'pod-info': unmountable('no username'),
  'pvc-readonly': unmountable('source'),
  registration: mounts(),
  'static-pv': mounts('\\\\smb.invalid\\share'),
  'token-requests': unmountable('source'),
};

test.each(readdirSync(FOLDER).filter((name) => name.endsWith('.json')))('%s', async (file) => {
  const name = file.replace('.json', '');
  const renamed = name === 'token-requests' ? { 'smb-driver-name': 'token.example.com' } : {};
  const node = await pluginNode(host, {
    flags: { drivers: 'smb,azure-file,azure-disk', 'log-level': 'debug', ...renamed },
  });
  const inUse = () => [
    ...node.mapped(),
    ...node.machine
      .host()
      .disks!.filter(({ offline }) => !offline)
      .map(({ uniqueId, partitions }) => `${uniqueId} ${partitions?.at(-1)?.content}`),
  ];
  const failures: Record<string, string> = {};
  const mounted = new Set<string>();

  for (const { driver, method, request } of JSON.parse(readFileSync(join(FOLDER, file), 'utf8'))) {
    if (name === 'registration' && driver === 'token.example.com') continue;
    const made =
      method === 'NodeStageVolume'
        ? request.staging_target_path
        : method === 'NodePublishVolume' && request.target_path;
    if (made)
      node.write(
        node.real(`${posix.dirname(made)}/vol_data.json`),
        JSON.stringify({ driverName: driver, volumeHandle: request.volume_id }),
      );
    const socket = /^(GetInfo|Notify)/.test(method)
      ? registrationSocketPath(KUBELET, driver)
      : csiSocketPath(KUBELET, driver);
    await new CsiClient(node.machine.sockets, socket)
      .call(method, request)
      .catch((error) => (failures[method] = `${error.code} ${error.details}`));
    for (const source of inUse()) mounted.add(source);
  }
  expect({ failures, mounted: [...mounted] }).toEqual(EXPECTED[name]);
  expect([inUse(), node.records()]).toEqual([[], []]);
  expect(JSON.stringify(node.saying(/./))).not.toMatch(/fake-pass|ZmFrZQ|FAKE\.JWT/);
});
