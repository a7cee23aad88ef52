// Finds a disk by its serial number, as on EBS, formats it only if it is proven blank, and mounts it.
//   node mount-disk.mjs vol-0abc123 'C:\mnt\data' [simulated node's folder]
import { createHost, openWindowsMachine } from 'wincsi';
import { openSimulator } from 'wincsi/simulator';

const [volumeId, folder, simulated] = process.argv.slice(2);
if (!volumeId || !folder) {
  console.error('Run: mount-disk.mjs VOLUME_ID FOLDER [SIMULATED_NODE]');
  process.exit(2);
}

const machine = simulated ? await openSimulator(simulated) : openWindowsMachine();
const host = createHost(machine);
try {
  await host.disk.rescan();
  // EBS drops the dash, and NVMe adds a suffix: vol0abc123_00000001.
  const serial = volumeId.replaceAll('-', '');
  const found = (await host.disk.list()).filter(({ serialNumber }) => serialNumber.split('_')[0] === serial);
  const [disk] = found;
  if (found.length !== 1) throw new Error(`${found.length} disks have the serial number ${serial}.`);
  if (disk.system || disk.clustered) throw new Error('That is a system or cluster disk.');

  // The proof comes before any write, while the disk is still offline.
  const [existing, ...more] = (await host.disk.partitions(disk.id)).filter(({ role }) => role !== 'reserved');
  if (more.length > 0 || existing?.role === 'other') throw new Error('The disk has partitions of another system.');
  const contents = await host.disk.examine(disk, existing);
  if (contents.kind !== 'blank' && contents.kind !== 'windows')
    throw new Error(`The disk holds ${contents.name ?? 'unknown data'}.`);

  await host.disk.setReadOnly(disk.id, false);
  await host.disk.setOnline(disk.id, true);
  if (disk.style === 'RAW') await host.disk.initialize(disk.id);
  const [volume] = await host.volume.listOnDisk(disk.id, existing ?? (await host.disk.createPartition(disk.id)));
  if (contents.kind === 'blank') {
    await host.volume.format(volume.id);
    await host.volume.allowContainerWrites(volume.id);
  }
  await host.filesystem.makeDirectory(folder);
  await host.volume.mount(volume.id, folder);
  console.log(`${contents.kind === 'blank' ? 'Formatted and mounted' : 'Mounted'} disk ${disk.number} at ${folder}.`);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await machine.close();
}
