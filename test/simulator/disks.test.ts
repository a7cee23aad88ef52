import { expect, test } from 'vitest';
import type { DiskState } from '../../src/simulator/index.js';
import { GiB, MiB } from '../../src/util/quantity.js';
import { ntfsDisk, outcome, start, VOLUME } from './node.js';

test('a disk goes from RAW to a mounted volume, and nothing protects what it held', async () => {
  const { host, machine, files, write } = await start({
    disks: [{ uniqueId: 'D', sizeBytes: GiB, content: 'ext4', offline: true, readOnly: true }],
  });
  expect(await outcome(host.disk.initialize('D'))).toBe(41003);
  await host.disk.setOnline('D', true);
  expect(await outcome(host.disk.initialize('D'))).toBe(41002);
  await host.disk.setReadOnly('D', false);
  expect(await outcome(host.disk.createPartition('D'))).toBe(41000);
  await host.disk.initialize('D');
  expect(await outcome(host.disk.initialize('D'))).toBe(41001);
  expect(await host.disk.examine((await host.disk.get('D'))!)).toEqual({ kind: 'blank' });
  const partition = await host.disk.createPartition('D');
  expect(partition).toMatchObject({ number: 2, offset: 17 * MiB, sizeBytes: GiB - 18 * MiB, role: 'data' });
  expect(await outcome(host.disk.createPartition('D'))).toBe(40000);
  const [{ id, fileSystem }] = await host.volume.listOnDisk('D', partition);
  expect([fileSystem, await outcome(files.list(id))]).toEqual(['', 1005]);
  expect(await outcome(host.volume.format(id, { fileSystem: 'ReFS', allocationUnitSize: 8192 }))).toBe(43000);
  await host.volume.format(id, { fileSystem: 'ReFS', allocationUnitSize: 65536, label: 'SQL' });
  expect(await host.volume.get(id)).toMatchObject({
    fileSystem: 'ReFS',
    label: 'SQL',
    totalBytes: partition.sizeBytes,
  });
  expect([(await host.volume.diskOf(id))!.id, await host.volume.partitionOf(id)]).toEqual(['D', partition]);

  const made = () => machine.host().disks![0]!.partitions![1]!;
  await host.volume.allowContainerWrites(id);
  write(`${made().dir}/folder/precious`);
  expect([made().containerWritable, await files.list(id)]).toEqual([true, ['folder']]);
  await host.volume.format(id);
  expect([made().containerWritable, made().content, await files.list(id)]).toEqual([false, 'ntfs', []]);
});

test('an offline disk shows partitions but no volumes, and a read-only one refuses writes', async () => {
  const { host } = await start({ disks: [ntfsDisk({ offline: true, readOnly: true })] });
  expect([(await host.disk.partitions('D')).length, await host.volume.listOnDisk('D')]).toEqual([2, []]);
  await expect(host.volume.flush(VOLUME)).rejects.toMatchObject({ category: 'ObjectNotFound' });
  await host.disk.setOnline('D', true);
  const writes = [
    host.volume.format(VOLUME),
    host.volume.resize(VOLUME, GiB),
    host.volume.flush(VOLUME),
    host.volume.allowContainerWrites(VOLUME),
  ];
  expect(await Promise.all(writes.map(outcome))).toEqual([41002, 41002, 43006, 19]);
});

test('a clone goes online only when writable, and then gets a volume id of its own', async () => {
  const clone = ntfsDisk({ uniqueId: 'E', offline: true, offlineReason: 4, readOnly: true }, { dir: 'disks/e' });
  const { host, files, write } = await start({ disks: [ntfsDisk(), clone] });
  write('disks/e/cloned');
  expect(await outcome(host.disk.setOnline('E', true))).toBe(41002);
  await host.disk.setReadOnly('E', false);
  await host.disk.setOnline('E', true);
  const [{ id }] = await host.volume.listOnDisk('E');
  expect([await files.list(id), await files.list(VOLUME)]).toEqual([['cloned'], []]);
});

test.each<[DiskState, number]>([
  [{ boot: true }, 41009],
  [{ clustered: true }, 40018],
])('%j cannot be taken offline', async (fields, code) => {
  const { host } = await start({ disks: [ntfsDisk(fields)] });
  expect(await outcome(host.disk.setOnline('D', false))).toBe(code);
});

test('new disks and new sizes show only after a rescan or a refresh', async () => {
  const { host } = await start({
    disks: [
      ntfsDisk({ pendingSizeBytes: 20 * GiB }),
      { needsRescan: true, pendingSizeBytes: GiB },
      { attached: false },
    ],
  });
  const sizes = async () => (await host.disk.list()).map(({ sizeBytes }) => sizeBytes / GiB);
  expect(await sizes()).toEqual([10]);
  await host.disk.refresh('D');
  expect(await sizes()).toEqual([20]);
  await host.disk.rescan();
  expect(await sizes()).toEqual([20, 1]);
});

test('a partition grows by at least 1 MB, and never into the last MiB', async () => {
  const { host, run, edit } = await start({ disks: [ntfsDisk({ sizeBytes: 11 * GiB })] });
  const largest = 11 * GiB - 18 * MiB;
  const supported = () => run('Get-PartitionSupportedSize', { DiskNumber: 0, PartitionNumber: 2 }, ['SizeMax']);
  expect(await supported()).toEqual([{ SizeMax: String(largest) }]);
  edit((state) => (state.services = { defragsvc: 'Disabled' }));
  expect(await outcome(supported())).toBe(4);
  for (const size of [largest - GiB + 512, largest + 512])
    expect(await outcome(host.volume.resize(VOLUME, size))).toBe(4097);
  await host.volume.resize(VOLUME, largest);
  expect((await host.filesystem.space(VOLUME)).totalBytes).toBe(largest);
});

test('Windows calls a foreign file system Unknown, and gives a Linux partition no volume', async () => {
  const disk = ntfsDisk({
    style: 'MBR',
    partitions: [
      { content: 'bitlocker', sizeBytes: GiB },
      { type: 'linux', content: 'ext4' },
    ],
  });
  const { host } = await start({ disks: [disk] });
  expect((await host.disk.partitions('D')).map(({ type }) => type)).toEqual(['0x07', '0x83']);
  const volumes = await host.volume.listOnDisk('D');
  expect(volumes).toMatchObject([{ fileSystem: '', totalBytes: 0 }]);
  expect(await outcome(host.volume.resize(volumes[0]!.id, 2 * GiB))).toBe(42009);
});

test('a disk tells its LUN, its controller and its page 83 id', async () => {
  const controller = 'f8b3781b-1e82-4818-a1c3-63d806ec15bb';
  const { host } = await start({
    disks: [
      { number: 4, location: 'Integrated : Adapter 3 : Port 0 : Target 0 : LUN 12', controller, page83: 'Google x' },
    ],
  });
  const [disk] = await host.disk.list();
  expect([await host.disk.luns(), await host.disk.parentDevice(disk!), await host.disk.page83(disk!)]).toEqual([
    new Map([[4, 12]]),
    `VMBUS\\{ba6163d9-04a1-4d29-b605-72e2ffb1dc7f}\\{${controller}}`,
    'Google x',
  ]);
});
