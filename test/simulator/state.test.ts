import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { createHost } from '../../src/host/index.js';
import { openSimulator } from '../../src/simulator/index.js';
import { Store } from '../../src/simulator/state/store.js';
import { login, mapping, ntfsDisk, open, outcome, PASSWORD, server, SHARE, start, temporaryFolder } from './node.js';

describe('host.json', () => {
  test('a missing folder becomes the sample node, and no other node gets a kubelet folder', async () => {
    const machine = await open(join(temporaryFolder(), 'new'));
    const host = createHost(machine);
    expect((await host.disk.list()).map(({ address, style }) => [address.Adapter, address.LUN, style])).toEqual([
      [0, 0, 'GPT'],
      [0, 1, 'GPT'],
      [1, 0, 'RAW'],
      [1, 1, 'GPT'],
      [1, 2, 'RAW'],
    ]);
    await host.smb.map(SHARE, login('CORP\\app', 'sample-password'));
    expect(await machine.files.inspect('C:\\var\\lib\\kubelet')).toEqual({ kind: 'directory' });
    expect(await (await start({})).files.list('C:\\')).toEqual([]);
  });

  test("the sample does not take over someone's disks folder", async () => {
    const dir = temporaryFolder();
    fs.mkdirSync(join(dir, 'disks'));
    await expect(openSimulator(dir)).rejects.toThrow(/no host\.json/);
  });

  test.each([
    [`{"servers": [{"accounts": {"a": "${PASSWORD}"},\n}]}`, /not valid JSON at line 2/],
    [`${PASSWORD}`, /not valid JSON/],
    ['[]', /top level/],
    ['{"disks": [{"content": "fat"}]}', /disks\.0\.content/],
    ['{"windows": 2016}', /windows/],
    ['{"disks": [{"partitions": [{"dir": "a/../.."}]}]}', /inside the simulator's folder/],
  ])('%s is refused by name, without quoting it', async (text, says) => {
    const dir = temporaryFolder();
    fs.writeFileSync(join(dir, 'host.json'), text);
    const error = await openSimulator(dir).catch((caught) => caught);
    expect(error.message).toMatch(says);
    expect(error.message).not.toContain(PASSWORD);
  });

  test.each(['utf8', 'utf16le'] as const)('is read as %s with a byte order mark', async (encoding) => {
    const dir = temporaryFolder();
    fs.writeFileSync(join(dir, 'host.json'), '\uFEFF{"hostName": "é"}\r\n', encoding);
    expect((await open(dir)).network.hostName()).toBe('é');
  });

  test('a bad edit changes nothing', async () => {
    const { machine } = await start({});
    expect(() => machine.edit((host) => (host.latencyMs = -1))).toThrow(/latencyMs/);
    expect(machine.host()).toEqual({});
  });

  test('left-out fields are stable, and calls that change nothing write nothing', async () => {
    const node = await start({ disks: [{ partitions: [{ content: 'ntfs' }] }, {}, { number: 0 }] });
    const before = node.read('host.json');
    const disks = await node.host.disk.list();
    const volumes = await node.host.volume.listOnDisk(disks[0]!.id);
    await node.host.disk.rescan();
    await node.host.disk.setOnline(disks[0]!.id, true);
    await node.host.volume.flush(volumes[0]!.id);
    await node.host.smb.unmap(SHARE);
    expect(node.read('host.json')).toBe(before);
    expect(disks.map(({ number }) => number)).toEqual([1, 2, 0]);
    expect(new Set(disks.flatMap(({ id, path }) => [id, path])).size).toBe(6);
    const again = createHost(await open(node.dir));
    expect([await again.disk.list(), await again.volume.listOnDisk(disks[0]!.id)]).toEqual([disks, volumes]);
  });

  test('unknown, false and empty fields are written back', async () => {
    const state = { note: 'mine', mpio: false, faults: [], disks: [{ uniqueId: 'D', colour: 'red', offline: true }] };
    const node = await start(state);
    await node.host.disk.setOnline('D', true);
    expect(node.machine.host()).toEqual({ ...state, disks: [{ ...state.disks[0], offline: false, offlineReason: 0 }] });
  });

  test('an edit in place and of the same size is never missed', async () => {
    const { machine, write } = await start({});
    for (let count = 1000; count < 1300; count += 1) {
      write('host.json', `{"hostName":"${count}"}`);
      expect(machine.network.hostName()).toBe(String(count));
    }
  });

  test('an edit that lands during a change is kept', () => {
    const file = join(temporaryFolder(), 'host.json');
    fs.writeFileSync(file, '{}');
    const effect = vi.fn();
    new Store(file, () => undefined).update((host, defer) => {
      if (!host.hostName) fs.writeFileSync(file, '{"hostName":"edited"}');
      host.mpio = true;
      defer(effect);
    });
    expect(JSON.parse(fs.readFileSync(file, 'utf8'))).toEqual({ hostName: 'edited', mpio: true });
    expect(effect).toHaveBeenCalledOnce();
  });

  test('a call acts on the state as it is after the latency', async () => {
    const node = await start({ servers: [server()], latencyMs: 30 });
    const call = outcome(node.host.smb.map(SHARE, login()));
    node.edit((host) => (host.servers![0]!.state = 'down'));
    expect(await call).toBe(53);
  });

  test("two machines share a folder, and a dead process's lock stops neither", async () => {
    const node = await start({ servers: [server()], mappings: [mapping()] });
    const other = createHost(await open(node.dir));
    node.write('host.json.lock', String(spawnSync(process.execPath, ['-e', '']).pid));
    await other.smb.unmap(SHARE);
    expect(await node.host.smb.list()).toEqual([]);
    await node.host.smb.map(SHARE, login());
    expect(await other.filesystem.space(SHARE)).toEqual({ totalBytes: 1000, freeBytes: 750 });
  });
});

describe('faults and the call log', () => {
  test('each trip is one line without secrets, and the observer hears of it', async () => {
    const ran = vi.fn();
    const node = await start({ servers: [server()] }, { observer: { ran } });
    await node.host.smb.map(SHARE, login());
    await node.host.smb.unmap(SHARE);
    await outcome(node.machine.diskpart(['nonsense']));
    const unmap = ['Get-SmbGlobalMapping', 'Remove-SmbGlobalMapping'];
    expect(node.calls()).toEqual([
      { cmdlets: ['New-SmbGlobalMapping'] },
      { cmdlets: unmap },
      { diskpart: ['nonsense'] },
    ]);
    expect(ran.mock.calls.map(([steps, , succeeded]) => [steps, succeeded])).toEqual([
      [['New-SmbGlobalMapping'], true],
      [unmap, true],
      [['diskpart'], false],
    ]);
  });

  test('a failing fault counts down in the file, and its call has no effect', async () => {
    const fault = { cmdlet: 'Set-Disk', skip: 1, times: 2, do: 'fail', code: 40004 } as const;
    const node = await start({ disks: [ntfsDisk()], faults: [fault] });
    await node.host.disk.list();
    await node.host.disk.setOnline('D', false);
    await expect(node.host.disk.setOnline('D', true)).rejects.toMatchObject({
      code: 40004,
      id: 'StorageWMI 40004,Set-Disk',
    });
    expect(node.machine.host()).toMatchObject({ disks: [{ offline: true }], faults: [{ skip: 0, times: 1 }] });
    expect(await outcome(node.host.disk.setOnline('D', true))).toBe(40004);
    expect(await outcome(node.host.disk.setOnline('D', true))).toBe('ok');
  });

  test('a crash comes after the call acts, and the machine stays dead', async () => {
    const onCrash = vi.fn();
    const node = await start({ disks: [ntfsDisk()], faults: [{ cmdlet: '*', do: 'crash' }] }, { onCrash });
    await node.files.makeDirectory('C:\\untouched-by-star');
    await expect(node.host.disk.setOnline('D', false)).rejects.toThrow(/crashed/);
    expect(node.machine.host().disks![0]!.offline).toBe(true);
    const { machine } = node;
    for (const call of [
      () => node.host.disk.list(),
      () => machine.files.inspect('C:\\'),
      () => machine.diskpart(['exit']),
      () => machine.readSectors('x', 0, 512),
      () => machine.shell(),
      () => machine.sockets.listen('C:\\s', () => undefined),
    ]) {
      await expect(call()).rejects.toThrow(/crashed/);
    }
    expect(onCrash).toHaveBeenCalledOnce();
  });

  test('a file fault counts only the operations that change something', async () => {
    const faults = [
      { cmdlet: 'file', do: 'fail', code: 5 },
      { cmdlet: 'file', skip: 2, do: 'crash' },
    ] as const;
    const { files, at } = await start({ faults: [...faults] }, { onCrash: () => undefined });
    expect(await outcome(files.makeDirectory('C:\\a'))).toBe(5);
    await files.makeDirectory('C:\\a');
    await files.list('C:\\a');
    expect(await outcome(files.makeDirectory('C:\\a'))).toBe(183);
    await expect(files.writeFile('C:\\a\\f', 'written')).rejects.toThrow(/crashed/);
    expect(fs.readFileSync(at('c/a/f'), 'utf8')).toBe('written');
  });

  test('a signal stops a call in its latency, but not a slow one', async () => {
    const node = await start({ disks: [{ offline: true, needsRescan: true }], latencyMs: 30 });
    const rescan = (pace?: 'slow') => {
      const controller = new AbortController();
      const call = node.machine.run([{ cmdlet: 'Update-HostStorageCache' }], { signal: controller.signal, pace });
      controller.abort(new Error('given up'));
      return outcome(call);
    };
    expect([await rescan(), node.machine.host().disks![0]!.needsRescan]).toEqual(['given up', true]);
    expect([await rescan('slow'), node.machine.host().disks![0]!.needsRescan]).toEqual(['ok', false]);
  });

  test('a route gets the steps, and its objects survive JSON', async () => {
    const close = vi.fn(async () => undefined);
    const node = await start(
      { disks: [ntfsDisk()] },
      {
        route: (steps) => ({
          async run() {
            const trip = await steps.begin(['Get-Disk', 'Get-Partition']);
            const [disk] = JSON.parse(JSON.stringify(await trip.invoke('Get-Disk', { Number: [0] })));
            const found = [
              await trip.invoke('Get-Partition', {}, disk),
              await trip.invoke('Get-Partition', { Disk: disk }),
            ];
            trip.end();
            return found.map(({ length }) => ({ length }));
          },
          shell: async () => steps.shell(),
          close,
        }),
      },
    );
    expect(await node.machine.run([])).toEqual([{ length: 2 }, { length: 2 }]);
    expect(node.calls()).toHaveLength(1);
    await node.machine.close();
    expect(close).toHaveBeenCalled();
  });
});
