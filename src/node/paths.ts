import { type FilesystemApi, isLink } from '../host/filesystem/index.js';
import { hasCode, Win32 } from '../machine/errors.js';
import type { Entry } from '../machine/machine.js';
import { Refusal } from '../util/errors.js';
import { parentOf, samePath } from '../util/windows-path.js';

export function holdsAnother(path: string, what: string): Refusal {
  return new Refusal('exists', `${path} already holds ${what}. It must be taken down first.`);
}

/** What is at a staging or target path. Real files there are somebody's data, and stop the call. */
export async function inspectPlace(filesystem: FilesystemApi, path: string): Promise<Entry> {
  const entry = await filesystem.inspect(path);
  if (entry.kind === 'file')
    throw new Refusal(
      'precondition',
      `${path} is a file, where a link should be. wincsi deletes no data: move it away.`,
    );
  const names = entry.kind === 'directory' ? await filesystem.list(path) : [];
  if (names.length > 0) {
    const some = `${names.slice(0, 3).join(', ')}${names.length > 3 ? ', …' : ''}`;
    throw new Refusal(
      'precondition',
      `${path} is a real folder on the node's own disk, and holds files (${some}). wincsi deletes no data: move them away.`,
    );
  }
  return entry;
}

/** Puts a link in the place of nothing, or of the empty folder that kubelet made. */
export async function ensureLink(filesystem: FilesystemApi, path: string, target: string): Promise<void> {
  const entry = await filesystem.inspect(path);
  if (isLink(entry)) {
    if (samePath(entry.target ?? '', target)) return;
    throw holdsAnother(path, `a link to ${entry.target ?? 'somewhere else'}`);
  }
  if (entry.kind === 'directory') await filesystem.remove(path);
  else await filesystem.makeDirectory(parentOf(path));
  await filesystem.makeLink(path, target);
}

export async function removeLink(filesystem: FilesystemApi, path: string): Promise<void> {
  if (isLink(await filesystem.inspect(path))) await filesystem.remove(path);
}

/** A pod's link to an empty folder would give it the node's own disk. A folder with files is left. */
export async function removeEmptyFolder(filesystem: FilesystemApi, path: string): Promise<void> {
  try {
    if ((await filesystem.inspect(path)).kind === 'directory') await filesystem.remove(path);
  } catch (error) {
    if (!hasCode(error, Win32.directoryNotEmpty)) throw error;
  }
}
