import type { PlayedPod, PlayedVolume } from '../../csi/kubelet-player.js';
import type { Machine } from '../../machine/machine.js';
import { joinPath } from '../../util/windows-path.js';
import { demand, undoing } from '../check.js';

const TEXT = 'Written by wincsi selftest: é 日本\r\n'.repeat(100);

/** A volume's whole life, with `work` as its pod. */
export async function inPod(volume: PlayedVolume, work: (pod: PlayedPod) => Promise<unknown>): Promise<void> {
  const pod = await volume.up();
  await undoing(
    () => work(pod),
    () => pod.down(),
  );
}

export function write({ files }: Machine, pod: PlayedPod, name = 'data.txt'): Promise<void> {
  return files.writeFile(joinPath(pod.targetPath, name), TEXT);
}

export async function demandWritten({ files }: Machine, pod: PlayedPod, name = 'data.txt'): Promise<void> {
  const text = (await files.readFile(joinPath(pod.targetPath, name))).toString();
  demand(text === TEXT, `${name} does not read back as it was written.`);
}

/** The size that the stats give for a healthy volume. */
export async function healthySize(pod: PlayedPod): Promise<number> {
  const { usage, abnormal, message } = await pod.stats();
  demand(!abnormal && usage, `The stats call the volume unhealthy: ${message}`);
  demand(usage.totalBytes > 0, 'The stats give the volume no size.');
  return usage.totalBytes;
}
