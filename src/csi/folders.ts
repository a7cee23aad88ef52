import { hasCode, Win32 } from '../machine/errors.js';
import type { Files } from '../machine/machine.js';
import { parentOf } from '../util/windows-path.js';

/** Makes a folder and its missing parents. Whatever already has the name is left as it is. */
export async function makeFolders(files: Files, path: string): Promise<void> {
  if (parentOf(path) === path || (await files.inspect(path)).kind !== 'missing') return;
  await makeFolders(files, parentOf(path));
  await files.makeDirectory(path).catch((error: unknown) => {
    if (!hasCode(error, Win32.alreadyExists)) throw error;
  });
}

export async function removeIfPresent(files: Files, path: string): Promise<void> {
  await files.remove(path).catch((error: unknown) => {
    if (!hasCode(error, Win32.fileNotFound, Win32.pathNotFound)) throw error;
  });
}
