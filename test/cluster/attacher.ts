import { get, list, patch } from './api.js';

export const LUN_ANNOTATION = 'test.wincsi.io/lun';

/** Stands in for Azure Disk's controller: it reports each disk as attached, at the LUN that its PV's annotation gives. */
async function attachAll(): Promise<void> {
  for (const { metadata, spec, status } of await list('volumeattachments')) {
    if (status.attached || !spec.source.persistentVolumeName) continue;
    const volume = await get(`persistentvolumes/${spec.source.persistentVolumeName}`);
    const attachmentMetadata = { LUN: volume.metadata.annotations[LUN_ANNOTATION] };
    await patch(`volumeattachments/${metadata.name}/status`, { status: { attached: true, attachmentMetadata } });
  }
}

export function keepAttaching(): void {
  // A round fails when an object goes meanwhile, and the next one makes up for it.
  const again = () => void setTimeout(keepAttaching, 300).unref();
  attachAll().then(again, again);
}
