import { expect, test } from 'vitest';
import type { HostState, IscsiTargetState } from '../../src/simulator/index.js';
import { Secret } from '../../src/util/secret.js';
import { ntfsDisk, outcome, start, VOLUME } from './node.js';

const IQN = 'iqn.2024-01.example:t1';
const FIRST = { address: '192.0.2.20', port: 3260 };
const SECOND = { address: '2001:db8::1', port: 3261 };
const chap = (secret: string, mutual = false) => ({ user: 'u', secret: new Secret(secret), mutual });

const san = (target: IscsiTargetState = {}, more: HostState = {}): HostState => ({
  iscsiTargets: [{ iqn: IQN, portals: ['192.0.2.20:3260', '[2001:db8::1]:3261'], ...target }],
  disks: [ntfsDisk({ iscsi: { iqn: IQN, lun: 3 } })],
  ...more,
});

test('a LUN is there from login to logout, which a mounted volume prevents', async () => {
  const { host, machine, files } = await start(san({}, { services: { MSiSCSI: 'Stopped' } }));
  const { iscsi } = host;
  await expect(iscsi.sessions()).rejects.toMatchObject({ code: 0xefff003e, id: 'HRESULT 0xefff003e,Get-IscsiSession' });
  await host.system.startService('MSiSCSI');
  expect(await outcome(iscsi.logIn(FIRST, IQN))).toBe(0xefff0029);
  expect(await outcome(iscsi.discover({ ...FIRST, port: 1 }))).toBe(0xefff0003);
  await iscsi.discover(FIRST);
  await iscsi.discover(FIRST);
  expect([await iscsi.portals(), await iscsi.targets(FIRST), await host.disk.list()]).toEqual([[FIRST], [IQN], []]);
  await iscsi.logIn(FIRST, IQN.toUpperCase());
  expect(machine.host().iscsiSessions).toEqual([{ iqn: IQN, portal: '192.0.2.20:3260', persistent: false }]);
  const [session] = await iscsi.sessionsOfDisk('D');
  expect([await iscsi.portalOf(session!), (await iscsi.disks(IQN))[0]!.busType, await host.disk.luns()]).toEqual([
    FIRST,
    9,
    new Map([[0, 3]]),
  ]);
  await files.makeDirectory('C:\\m');
  await host.volume.mount(VOLUME, 'C:\\m');
  expect(await outcome(iscsi.logOut(session!))).toBe(0xefff0040);
  await host.volume.unmount(VOLUME, 'C:\\m');
  await iscsi.logOut(session!);
  await iscsi.removePortal(FIRST);
  expect([await iscsi.sessions(), await iscsi.portals(), await host.disk.list()]).toEqual([[], [], []]);
});

test('a second session needs MPIO and the flag, and a session is persistent by default', async () => {
  const { host, run, edit } = await start(san({}, { iscsiPortals: ['192.0.2.20'] }));
  const { iscsi } = host;
  await run('Connect-IscsiTarget', { NodeAddress: IQN });
  expect([await iscsi.multipathEnabled(), await outcome(iscsi.logIn(SECOND, IQN, { multipath: true }))]).toEqual([
    false,
    0xefff003f,
  ]);
  edit((state) => (state.mpio = true));
  expect([await iscsi.multipathEnabled(), await outcome(iscsi.logIn(SECOND, IQN))]).toEqual([true, 0xefff003f]);
  await iscsi.logIn(SECOND, IQN, { multipath: true });
  await iscsi.logIn(SECOND, IQN, { multipath: true });
  const [first, second, third] = await iscsi.sessions();
  expect([first!.persistent, await iscsi.portalOf(second!)]).toEqual([true, SECOND]);
  await iscsi.logOut(first!);
  await iscsi.logOut(second!);
  expect(await iscsi.sessions()).toEqual([third]);
});

test('CHAP checks the length, the secret and, if mutual, the secret of the node', async () => {
  const secret = '123456789012';
  const target = { chap: { user: 'u', secret }, mutualSecret: 'abcdefghijkl', discoveryChap: { user: 'u', secret } };
  const { host, run } = await start(san(target));
  const { iscsi } = host;
  expect(await outcome(iscsi.discover(FIRST))).toBe(0xefff0009);
  await iscsi.discover(FIRST, { chap: chap(secret) });
  const attempts = [
    undefined,
    chap('short'),
    chap(secret.repeat(2)),
    chap(`${secret}x`, true),
    chap(secret),
    chap(secret, true),
  ];
  expect(await Promise.all(attempts.map((one) => outcome(iscsi.logIn(FIRST, IQN, { chap: one }))))).toEqual([
    0xefff0009, 0xafff0048, 0xefff004a, 0xefff0009, 0xefff0009, 0xefff0009,
  ]);
  expect(await outcome(run('Connect-IscsiTarget', { NodeAddress: IQN, AuthenticationType: 'OneWayCHAP' }))).toBe(
    0xefff004e,
  );
  await iscsi.setMutualSecret(new Secret(target.mutualSecret));
  expect(await outcome(iscsi.logIn(FIRST, IQN, { chap: chap(secret, true) }))).toBe('ok');
});

test('a new target needs another discovery, and a named portal connects by address', async () => {
  const named = { address: 'san.example', port: 3260 };
  const more = { iscsiPortals: ['san.example:3260'], servers: [{ names: ['san.example', FIRST.address] }] };
  const { iscsi } = (await start(san({ needsDiscovery: true }, more))).host;
  expect(await iscsi.targets(named)).toEqual([]);
  await iscsi.discover(named);
  await iscsi.logIn(named, IQN);
  expect(await iscsi.portalOf((await iscsi.sessions())[0]!)).toEqual(FIRST);
});
