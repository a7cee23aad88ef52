// Makes each step of each call go wrong in turn, then has kubelet repeat the call or undo it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { PlayedPod, VolumeSpec } from '../../src/csi/played-volume.js';
import type { HostState } from '../../src/simulator/index.js';
import { GiB } from '../../src/util/quantity.js';
import { failureOf, isFinal, type Rig, withRig } from './rig.js';
import { clusterNode, KubeApi } from '../support/kube-api.js';
import { reboot } from './fixtures.js';
import { leftovers } from './leftovers.js';
import type { Mishap, Step } from './process.js';

export interface Subject {
  drivers: string;
  host: HostState;
  spec: VolumeSpec;
  /** A file that the volume holds from the start, by its path in the node's folder. Without one, the disk is blank. */
  file?: string;
  /** Breaks the volume under a running plugin. Without it, repair is not swept. */
  breakIt?: (host: HostState) => void;
  /** Only these calls, where the others are as for another subject. */
  calls?: string[];
}

interface Call {
  prepare(rig: Rig, pod: PlayedPod): Promise<unknown>;
  run(rig: Rig, pod: PlayedPod): Promise<unknown>;
  /** Whether the pod must then have its volume, with no further call. */
  mounts?: boolean;
  /** What kubelet would call next if the pod stays. */
  onward?(pod: PlayedPod): Promise<unknown>;
  /** What kubelet would call to be rid of the volume, after a final error and after any other. */
  undo(pod: PlayedPod, final: boolean): Promise<unknown>;
}

const isInline = (pod: PlayedPod) => pod.volume.spec.inline ?? false;
const stage = async (pod: PlayedPod) => isInline(pod) || pod.volume.stage();
const unstage = async (pod: PlayedPod) => isInline(pod) || pod.volume.unstage();
const up = (pod: PlayedPod) => stage(pod).then(() => pod.publish());
const down = (pod: PlayedPod) => pod.down();

function callsOf({ spec, breakIt, calls }: Subject): [string, Call][] {
  const isDisk = /^(disk|iscsi)/.test(spec.driverName);
  const grows = isDisk && spec.accessMode !== 'SINGLE_NODE_READER_ONLY';
  const using = async (rig: Rig, pod: PlayedPod) => {
    await up(pod);
    rig.write(pod, 'written', 'by the pod');
  };
  const all: Record<string, Call | false | undefined> = {
    stage: !spec.inline && {
      prepare: async () => {},
      run: (_, pod) => stage(pod),
      onward: (pod) => pod.publish(),
      undo: async (pod, final) => final || unstage(pod),
    },
    publish: {
      prepare: (_, pod) => stage(pod),
      run: (_, pod) => pod.publish(),
      mounts: true,
      undo: (pod, final) => (final ? unstage(pod) : down(pod)),
    },
    expand: grows && {
      prepare: async (rig, pod) => {
        await using(rig, pod);
        rig.machine.edit(({ disks }) => (disks!.at(-1)!.pendingSizeBytes = 20 * GiB));
      },
      run: async (_, pod) => expect(await pod.expand(20 * GiB)).toBeGreaterThan(19.9 * GiB),
      mounts: true,
      undo: down,
    },
    unpublish: { prepare: using, run: (_, pod) => pod.unpublish(), undo: down },
    unstage: !spec.inline && {
      prepare: (rig, pod) => using(rig, pod).then(() => pod.unpublish()),
      run: (_, pod) => unstage(pod),
      onward: up,
      undo: unstage,
    },
    repair: breakIt && {
      prepare: (rig, pod) => using(rig, pod).then(() => rig.machine.edit(breakIt)),
      run: (rig) => rig.repair(),
      onward: up,
      undo: down,
    },
    'return after a reboot': {
      prepare: (rig, pod) => using(rig, pod).then(() => rig.restart(() => rig.machine.edit(reboot))),
      run: (_, pod) => up(pod),
      mounts: true,
      undo: down,
    },
  };
  return Object.entries(all).flatMap(([name, call]) => (call && (calls?.includes(name) ?? true) ? [[name, call]] : []));
}

/** A query of PowerShell or the API can fail too, but a crash after it is the same as one before it. */
function mishapsAt({ via, changes }: Step): Mishap[] {
  if (via === 'file') return changes ? ['crash', 'fail'] : [];
  return changes ? ['crash', 'fail', via === 'api' ? 'unheard' : 'late'] : ['fail'];
}

function expectInUse(rig: Rig, pod: PlayedPod, subject: Subject, written: boolean): void {
  expect(rig.isMounted(pod.targetPath), 'the pod has its volume').toBe(true);
  if (subject.file) expect(rig.read(pod, 'own')).toBe('from the start');
  if (written) expect(rig.read(pod, 'written')).toBe('by the pod');
  if (rig.options.api) expect(rig.options.api.all('Lease')).toHaveLength(1);
  for (const disk of rig.machine.host().disks?.slice(-1) ?? []) {
    const volumes = disk.partitions?.filter(({ type }) => type === 'basic');
    expect(disk.readOnly ?? false).toBe(subject.spec.accessMode === 'SINGLE_NODE_READER_ONLY');
    expect(volumes?.map(({ content, containerWritable = false }) => [content, containerWritable])).toEqual([
      ['ntfs', !subject.file],
    ]);
  }
}

export function sweep(subjects: Record<string, Subject>): void {
  let api: KubeApi;
  beforeAll(async () => void (api = await KubeApi.start([clusterNode('win-1')])));
  afterAll(() => api.close());

  describe.each(Object.entries(subjects))('%s', (_, subject) => {
    const { drivers, host, spec, file } = subject;
    const prepared = <T>(call: Call, work: (rig: Rig, pod: PlayedPod) => Promise<T>) => {
      const files = file ? { [file]: 'from the start' } : {};
      return withRig({ drivers, host, files, api: drivers === 'iscsi' ? api : undefined }, async (rig) => {
        const pod = rig.volume(spec).pod();
        await call.prepare(rig, pod);
        return work(rig, pod);
      });
    };

    async function trial(name: string, call: Call, at: number, mishap: Mishap, then: 'retry' | 'undo') {
      await prepared(call, async (rig, pod) => {
        let count = 0;
        rig.hook = (step) => (mishapsAt(step).length > 0 && count++ === at ? mishap : undefined);
        const error = await failureOf(call.run(rig, pod));
        rig.hook = undefined;
        expect(count, 'the step was reached').toBeGreaterThan(at);
        await rig.process.finishLate();
        if (rig.process.dead) await rig.restart();
        if (name !== 'stage' && name !== 'publish' && rig.isLink(pod.targetPath) && rig.leadsTo(pod.targetPath))
          expect(rig.isMounted(pod.targetPath), "the pod's link leads to the node's own disk").toBe(true);
        if (then === 'retry') {
          // kubelet may also want the volume again instead of finishing its take-down.
          if (error !== undefined && name !== 'unstage') await call.run(rig, pod);
          if (name === 'repair' && mishap !== 'crash') {
            await rig.repair();
            expect(rig.isMounted(pod.targetPath), 'the next repair works').toBe(true);
          }
          await call.onward?.(pod);
          if (call.mounts || call.onward) expectInUse(rig, pod, subject, name !== 'stage' && name !== 'publish');
          await pod.down();
        } else await call.undo(pod, error !== undefined && isFinal(error));
        expect(leftovers(rig)).toEqual([]);
        if (file) expect(readFileSync(join(rig.dir, file), 'utf8')).toBe('from the start');
      });
    }

    test.each(callsOf(subject))('%s', { timeout: 600_000 }, async (name, call) => {
      const all = await prepared(call, (rig, pod) => rig.stepsOf(() => call.run(rig, pod)));
      const steps = all.filter((step) => mishapsAt(step).length > 0);
      expect(steps.length).toBeGreaterThan(0);
      const faults: string[] = [];
      for (const [at, step] of steps.entries()) {
        for (const mishap of mishapsAt(step)) {
          for (const then of ['retry', 'undo'] as const) {
            await trial(name, call, at, mishap, then).catch((error: Error & { actual?: unknown }) =>
              faults.push(`${mishap} at ${step.name}, then ${then}: ${error.message} ${JSON.stringify(error.actual)}`),
            );
          }
        }
      }
      expect(faults).toEqual([]);
    });
  });
}
