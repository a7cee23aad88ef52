import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readdirSync, writeFileSync } from 'node:fs';
import { openWindowsMachine } from '../../../src/machine/windows/index.js';
import type { Checks } from './index.js';

export const machineChecks: Checks = {
  // Wine has no disks. An image file takes the same calls, but would forgive a buffer that is not aligned.
  async 'sectors are read whole or not at all'(folder) {
    const machine = openWindowsMachine();
    const image = randomBytes(3 * 2 ** 20);
    const disk = `\\\\?\\${folder}\\disk.img`;
    writeFileSync(disk, image);
    assert.ok((await machine.readSectors(disk, 512, 2_560_000)).equals(image.subarray(512, 2_560_512)));
    await assert.rejects(machine.readSectors(disk, image.length - 512, 1024), { code: 38 });
    await assert.rejects(machine.readSectors(disk, 2 ** 32, 512), { code: 38 });
    await assert.rejects(machine.readSectors(disk, 1, 512), { code: 87 });
    await assert.rejects(machine.readSectors(`${disk}2`, 0, 512), { code: 2 });
    await machine.close();
  },

  async 'a device without page 0x83 has no identifier'(folder) {
    const machine = openWindowsMachine();
    writeFileSync(`${folder}\\disk.img`, '');
    assert.equal(await machine.readPage83(`\\\\?\\${folder}\\disk.img`), '');
    await assert.rejects(machine.readPage83(`\\\\?\\${folder}\\none`), { code: 2 });
  },

  async "Wine's PowerShell, which does nothing and exits 0, does not pass for one"() {
    const machine = openWindowsMachine();
    await assert.rejects(machine.shell(), { name: 'PowerShellError' });
    await machine.close();
  },

  async 'a diskpart that is not there is reported, and its script removed'() {
    const machine = openWindowsMachine();
    const before = readdirSync('C:\\Windows\\Temp');
    await assert.rejects(
      machine.diskpart(['list disk']),
      /could not be started: spawn C:\\windows\\System32\\diskpart.exe/i,
    );
    assert.deepEqual(readdirSync('C:\\Windows\\Temp'), before);
    await machine.close();
  },

  async 'the node knows its name and addresses'() {
    const { network } = openWindowsMachine();
    assert.notEqual(network.hostName(), '');
    assert.ok(network.addresses().includes('127.0.0.1'));
    assert.ok((await network.resolve('localhost')).includes('127.0.0.1'));
  },
};
