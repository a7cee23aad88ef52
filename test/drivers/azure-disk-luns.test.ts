import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { DataDisks } from '../../src/drivers/azure-disk/data-disks.js';
import { candidates, isDataController, parseLun } from '../../src/drivers/azure-disk/luns.js';
import { DiskApi } from '../../src/host/disk/index.js';
import { diskRow, toDisk } from '../../src/host/disk/model.js';
import type { DiskState } from '../../src/simulator/index.js';
import { azureNode } from '../support/azure-node.js';

const controller = (letter: string) => `f8b3781${letter}-1e82-4818-a1c3-63d806ec15bb`;
const pathOf = (model: string, parent: string, unit: number) =>
  `\\\\?\\scsi#disk&${model}#${parent}&0&${unit.toString(16).padStart(6, '0')}#{53f56307-b6bf-11d0-94f2-00a0c91efb8b}`;

/** Controller `a` has the OS and temporary disks, and `b` the data disks. */
function scsi(letter: string, lun: number, { short = false, target = 0 } = {}): DiskState {
  const adapter = parseInt(letter, 16) - 10;
  const bus = short ? '' : `Bus 0 : Device 63667 : Function ${0x781a + adapter} : `;
  return {
    uniqueId: `${letter}-${target}-${lun}`,
    location: `Integrated : ${bus}Adapter ${adapter} : Port 0 : Target ${target} : LUN ${lun}`,
    path: pathOf('ven_msft&prod_virtual_disk', `5&23db5f4${letter}`, target * 256 + lun),
    controller: controller(letter),
    busType: 10,
  };
}

const nvme = (product: string, unit: number): DiskState => ({
  uniqueId: `${product}-${unit}`,
  location: 'Integrated : Bus 12606208 : Device 0 : Function 0 : Adapter 0',
  path: pathOf(`ven_nvme&prod_${product}`, '6&ca10229', unit),
  busType: 17,
});
const remoteNvme = (lun: number) => nvme('msft_nvme_accele', lun + 1);

const lunsOf = (...disks: DiskState[]) =>
  candidates(
    disks.map(({ uniqueId, location, path, busType, boot }) =>
      toDisk(diskRow.parse({ UniqueId: uniqueId, Location: location, Path: path, BusType: busType, IsBoot: boot })),
    ),
  ).map(({ disk, lun, certain }) => ({ id: disk.id, lun, certain }));

test('reads a LUN as a number or a Linux device path', () => {
  expect(['0', '63', '07', '/dev/disk/azure/scsi1/lun12'].map(parseLun)).toEqual([0, 63, 7, 12]);
  expect(
    ['', '64', '-1', '1.5', '0x1', '1e1', 'lun1', '/dev/sdc1'].filter((text) => parseLun(text) !== undefined),
  ).toEqual([]);
});

test('knows the data controllers by their PnP instance', () => {
  const parent = (guid: string) => `VMBUS\\{ba6163d9-04a1-4d29-b605-72e2ffb1dc7f}\\{${guid}}`;
  expect(['a', 'b', 'c', 'd', 'e'].filter((letter) => isDataController(parent(controller(letter))))).toEqual([
    'b',
    'c',
    'd',
  ]);
  expect(isDataController(parent(controller('b')).toUpperCase())).toBe(true);
  expect(['', parent('00000000-0001-8899-0000-000000000000'), 'ROOT\\ISCSIPRT\\0000'].some(isDataController)).toBe(
    false,
  );
});

describe('candidates', () => {
  test('each LUN from 0 to 63, on SCSI and on NVMe', () => {
    const all = [...Array(64).keys()];
    for (const make of [remoteNvme, (lun: number) => scsi('b', lun)]) {
      expect(lunsOf(...all.map(make))).toEqual(all.map((lun) => ({ id: make(lun).uniqueId, lun, certain: true })));
    }
  });

  test('the NVMe suffix is hexadecimal, in any case', () => {
    const at = (suffix: string) => ({
      path: `\\\\?\\SCSI#Disk&Ven_NVMe&Prod_MSFT_NVMe_Accele#6&ca10229&0&${suffix}#{5}`,
    });
    expect(lunsOf(at('00000A'), at('000010'), at('000101'), at('000000')).map(({ lun }) => lun)).toEqual([9, 15]);
  });

  test('a disk with no usable Location is placed by its path, and left to its parent', () => {
    expect(lunsOf({ ...scsi('b', 10), location: null })).toEqual([{ id: 'b-0-10', lun: 10, certain: false }]);
  });

  test('no other kind of disk is ever one, whatever its LUN', () => {
    const strangers = (lun: number): DiskState[] => [
      scsi('a', lun),
      scsi('a', lun, { short: true }),
      scsi('b', lun, { target: 1 }),
      nvme('microsoft_nvme_d', lun),
      { ...scsi('b', lun), boot: true },
      { ...scsi('b', lun, { short: true }), busType: 9 },
      { ...scsi('b', lun, { short: true }), busType: 15 },
      {
        ...scsi('b', lun),
        location: `Integrated : Bus 0 : Device 0 : Function 1 : Adapter 1 : Port 0 : Target 0 : LUN ${lun}`,
      },
      remoteNvme(-1),
    ];
    const osDisk = { ...scsi('a', 0, { short: true }), boot: true };
    const lun = fc.integer({ min: 0, max: 63 });
    fc.assert(
      fc.property(fc.array(lun.chain((n) => fc.constantFrom(...strangers(n)))), lun, (others, wanted) => {
        expect(lunsOf(...others, scsi('b', wanted), osDisk)).toEqual([
          { id: `b-0-${wanted}`, lun: wanted, certain: true },
        ]);
      }),
      { seed: 3 },
    );
  });
});

describe('on a node', () => {
  async function start(...states: DiskState[]) {
    const { machine, trips } = await azureNode({ disks: states.map((state, number) => ({ ...state, number })) });
    const api = new DiskApi(machine);
    const [finder, disks] = [new DataDisks(api), await api.list()];
    trips.length = 0;
    return {
      trips,
      match: async (lun: number) => (await finder.at(lun).match(disks)).map(({ id }) => id),
      others: () => finder.at(0).describeOthers(disks),
    };
  }

  test('a full Location costs no PowerShell, and two matches are both given', async () => {
    const { match, others, trips } = await start(scsi('a', 1), scsi('b', 1), scsi('b', 10), scsi('b', 2), scsi('c', 2));
    expect([await match(1), await match(2), await match(0)]).toEqual([['b-0-1'], ['b-0-2', 'c-0-2'], []]);
    expect(await others()).toBe('The data disks here have LUNs 1, 2 and 10.');
    expect(trips).toEqual([]);
  });

  test('a short Location costs one call, once', async () => {
    const short = { short: true };
    const { match, trips } = await start(
      { ...scsi('a', 0, short), boot: true },
      scsi('a', 1, short),
      scsi('b', 1, short),
      scsi('b', 2, short),
    );
    expect([await match(1), await match(1)]).toEqual([['b-0-1'], ['b-0-1']]);
    expect(trips).toEqual(['Get-PnpDeviceProperty']);
  });

  test('a Gen1 temporary disk, or one with no known parent, is never taken', async () => {
    const temporary = { ...scsi('e', 0, { short: true }), controller: '00000000-0001-8899-0000-000000000000' };
    const { match, others } = await start(temporary, { ...scsi('b', 0, { short: true }), controller: null });
    expect(await match(0)).toEqual([]);
    expect(await others()).toBe('This node has no Azure data disks.');
  });
});
