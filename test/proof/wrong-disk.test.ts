import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { failureOf, type Rig, withRig } from './rig.js';
import type { Content, DiskState } from '../../src/simulator/index.js';
import { GiB, MiB } from '../../src/util/quantity.js';
import * as f from './fixtures.js';

const RUNS = Math.ceil(Number(process.env.WINCSI_TEST_STEPS ?? 400) / 2);
const OTHER_IQN = 'iqn.2024-01.example:other';
const FOREIGN: Content[] = ['ext4', 'xfs', 'lvm', 'luks', 'bitlocker', 'damaged-ntfs', 'data', 'data-at-end'];

const lun = fc.integer({ min: 0, max: 1 });
const often = <T>(usual: T, others: fc.Arbitrary<T>) =>
  fc.oneof({ weight: 3, arbitrary: fc.constant(usual) }, { weight: 1, arbitrary: others });
const content = fc.oneof(fc.constantFrom<Content>('blank', 'ntfs'), fc.constantFrom<Content>('refs', ...FOREIGN));

const diskParts = fc.record({
  place: fc.constantFrom('data', 'data', 'target', 'target', 'system controller', 'other target', 'file'),
  lun,
  style: fc.constantFrom('RAW', 'GPT', 'MBR'),
  bare: fc.oneof(fc.constant<Content>('blank'), content),
  partitions: fc.array(fc.record({ content, type: often<'basic' | 'linux'>('basic', fc.constant('linux')) }), {
    maxLength: 2,
  }),
  state: fc.constantFrom(f.OFFLINE, f.ONLINE),
  oddity: often<DiskState>(
    {},
    fc.constantFrom<DiskState[]>(
      { clustered: true },
      { system: true },
      { unreadable: true },
      { needsRescan: true },
      { offline: true, offlineReason: 2 },
      { offline: true, offlineReason: 4 },
    ),
  ),
});
// A partition table would overwrite the signature of a bare file system.
const anyDisk = diskParts.map((disk) =>
  disk.style === 'RAW' || /^(blank|data)/.test(disk.bare) ? disk : { ...disk, bare: 'data' as const },
);
const anyVolume = fc.record({
  place: fc.constantFrom('data', 'target'),
  lun,
  readOnly: often(false, fc.constant(true)),
  formatUnknownData: often(false, fc.constant(true)),
});
type Described = typeof anyDisk extends fc.Arbitrary<infer T> ? T : never;
type Wanted = typeof anyVolume extends fc.Arbitrary<infer T> ? T : never;

function stateOf({ place, lun, style, bare, partitions, state, oddity }: Described, index: number): DiskState {
  const uniqueId = `disk${index}`;
  const reserved = style === 'GPT' ? [{ type: 'reserved' as const, sizeBytes: 16 * MiB }] : [];
  const used = partitions.map((each, at) => ({ ...each, sizeBytes: GiB, dir: `disks/${index}-${at}` }));
  const layout =
    style === 'RAW'
      ? { style, content: bare }
      : { style, content: used.length ? 'blank' : bare, partitions: [...reserved, ...used] };
  const more = { uniqueId, number: index + 1, ...layout, ...state, ...oddity } as DiskState;
  if (place === 'target' || place === 'other target')
    return f.lunDisk(lun, more, place === 'target' ? f.IQN : OTHER_IQN);
  const { controller, location } = f.tempDisk();
  if (place === 'system controller')
    return f.dataDisk(lun, { ...more, controller, location: location!.replace(/LUN \d+/, `LUN ${lun}`) });
  return f.dataDisk(lun, place === 'file' ? { ...more, busType: 15, controller: null } : more);
}

/** Worked out from how the disks were made, and not by the product's own means. */
function rightsTo(disk: Described, disks: Described[], volumes: Wanted[]) {
  const isAt = ({ place, lun }: Described | Wanted) => place === disk.place && lun === disk.lun;
  const { clustered, system, unreadable, offlineReason } = disk.oddity;
  // A system disk is never an Azure data disk, so it does not make a LUN ambiguous.
  const rivals = disks.filter(
    (other) => other !== disk && isAt(other) && !(other.place === 'data' && other.oddity.system),
  );
  const barred = clustered || system || unreadable || offlineReason === 2 || rivals.length > 0;
  const owners = barred ? [] : volumes.filter(isAt);
  const writers = owners.filter(({ readOnly }) => !readOnly);
  const partitions = disk.style === 'RAW' ? [] : disk.partitions;
  const holds = partitions[0]?.content ?? disk.bare;
  const isLone = partitions.length <= 1 && partitions[0]?.type !== 'linux';
  const unknown = holds.startsWith('data');
  const format = isLone && writers.some(({ formatUnknownData }) => holds === 'blank' || (unknown && formatUnknownData));
  // Only Windows can tell that NTFS is damaged, once the disk is online.
  const [data, ...more] = partitions.filter(({ type }) => type === 'basic');
  const mount = more.length === 0 && ['ntfs', 'refs', 'damaged-ntfs'].includes(data?.content ?? '');
  return { format, touch: format || (mount && owners.length > 0), grow: writers.length > 0 };
}

const without = (disk: DiskState, ...keys: string[]) =>
  JSON.stringify(disk, (key, value) => (['number', 'needsRescan', ...keys].includes(key) ? undefined : value));

async function useVolumes(rig: Rig, volumes: Wanted[]): Promise<void> {
  const played = volumes.map(({ place, lun, readOnly, formatUnknownData }, index) => {
    const spec = place === 'data' ? f.azureDisk(`pv${index}`, lun) : f.iscsi(`pv${index}`, lun);
    const attributes = { ...spec.attributes, formatUnknownData: String(formatUnknownData) };
    return rig.volume({ ...spec, attributes, ...(readOnly && { accessMode: 'SINGLE_NODE_READER_ONLY' }) });
  });
  await Promise.all(played.map((volume) => failureOf(volume.stage())));
  await Promise.all(played.map((volume) => volume.unstage()));
}

test("no write reaches a disk that is not the volume's own, and no format one that is not blank", async () => {
  const seen = { formatted: 0, mounted: 0, spared: 0 };
  const scenes = fc.record({
    disks: fc.array(anyDisk, { minLength: 1, maxLength: 6 }),
    volumes: fc.array(anyVolume, { minLength: 1, maxLength: 4 }),
    renumberAt: fc.nat(30),
  });
  const property = fc.asyncProperty(scenes, async ({ disks, volumes, renumberAt }) => {
    const first = [{ ...f.osDisk(), number: 0 }, ...disks.map(stateOf)];
    const dirs = first.flatMap(({ partitions = [] }) => partitions.flatMap(({ dir }) => dir ?? []));
    const host = {
      disks: first,
      iscsiTargets: [f.IQN, OTHER_IQN].map((iqn) => ({ iqn, portals: [f.PORTAL] })),
      iscsiSessions: [f.IQN, OTHER_IQN].map(f.adminSession),
    };
    const files = Object.fromEntries(dirs.map((dir) => [`${dir}/own`, dir]));
    await withRig({ drivers: 'azure-disk,iscsi', host, files }, async (rig) => {
      const history: DiskState[][] = [];
      let trips = 0;
      rig.hook = ({ via }) => {
        if (via !== 'powershell') return;
        history.push(rig.machine.host().disks!);
        if (trips++ === renumberAt)
          rig.machine.edit(({ disks: all }) => all!.forEach((disk, at) => (disk.number = (at + 1) % all!.length)));
      };
      await useVolumes(rig, volumes);
      history.push(rig.machine.host().disks!);
      for (const [index, before] of first.entries()) {
        const rights = index === 0 ? undefined : rightsTo(disks[index - 1]!, disks, volumes);
        const states = history.map((all) => all[index]!);
        if (rights?.format) {
          if (states.some(({ partitions }) => partitions?.some((each) => each.containerWritable))) seen.formatted += 1;
          continue;
        }
        const free = rights?.touch
          ? ['offline', 'offlineReason', 'readOnly', 'accessPaths', ...(rights.grow ? ['sizeBytes'] : [])]
          : [];
        for (const state of states) expect(without(state, ...free)).toBe(without(before, ...free));
        for (const dir of before.partitions?.flatMap((each) => each.dir ?? []) ?? [])
          expect(readFileSync(join(rig.dir, dir, 'own'), 'utf8')).toBe(dir);
        seen[states.some((state) => without(state) !== without(before)) ? 'mounted' : 'spared'] += 1;
      }
    });
  });
  await fc.assert(property, { seed: f.SEED, numRuns: RUNS });
  // A product that refused everything would keep the property too.
  expect(Math.min(...Object.values(seen)), JSON.stringify(seen)).toBeGreaterThan(0);
}, 3_600_000);
