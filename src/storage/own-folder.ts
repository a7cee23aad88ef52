import { FilesystemApi } from '../host/filesystem/index.js';
import type { Machine } from '../machine/machine.js';
import { Refusal } from '../util/errors.js';

/** Makes a folder of ours, closed to all but SYSTEM and Administrators: whoever can write there commands SYSTEM. */
export async function prepareOwnFolder(machine: Machine, path: string): Promise<void> {
  const filesystem = new FilesystemApi(machine.files);
  if (!(await filesystem.exists(path))) await filesystem.makeDirectory(path);
  const { kind } = await filesystem.inspect(path);
  if (kind !== 'directory') {
    throw new Refusal(
      'precondition',
      `${path} must be a real folder, but it is a ${kind}. Remove it, and wincsi will make the folder.`,
    );
  }
  await filesystem.setPermissions(path, 'administrators');
}
