// Wine has no reparse points. These tests pin which Win32 calls a link gets; only `selftest` shows Windows' answers.
import { expect, test } from 'vitest';
import type { NativeArgument } from '../../src/machine/native/koffi.js';
import { windowsFiles } from '../../src/machine/windows/files.js';
import { openWindowsMachine } from '../../src/machine/windows/index.js';
import type { Caller } from '../../src/machine/windows/operation.js';
import { reparseData, VOLUME } from './reparse-data.js';

const [FILE_LINK, FOLDER_LINK] = [0x420, 0x410];
const MOUNT = reparseData('mount', `${VOLUME.replace('\\\\?', '\\??')}\\`);
const SYMLINK = reparseData('symlink', '\\??\\UNC\\srv\\share\\');

function filesWith(attributes: number, data: Buffer, failures: Record<string, number> = {}) {
  const calls: [string, ...NativeArgument[]][] = [];
  const thread: Caller = {
    async call({ prototype }, ...args) {
      const name = /(\w+?)W?\(/.exec(prototype)![1];
      calls.push([name, ...args]);
      if (name in failures) return { result: name === 'GetFileAttributes' ? -1 : 0, error: failures[name] };
      if (name === 'DeviceIoControl') (args[6] as Buffer).writeUInt32LE(data.copy(args[4] as Buffer));
      return { result: { GetFileAttributes: attributes, FormatMessage: 0 }[name] ?? 1, error: 0 };
    },
  };
  const changes = () => calls.filter(([name]) => /^(Delete|Remove|CreateSymbolic)/.test(name));
  return { files: windowsFiles({ use: (work) => work(thread) }), calls, changes };
}

test('a link is opened itself, never what it leads to, and its handle is closed', async () => {
  const { files, calls } = filesWith(FOLDER_LINK, SYMLINK);
  expect(await files.inspect('C:\\link\\')).toEqual({ kind: 'symlink', target: '\\\\srv\\share' });
  expect(calls).toContainEqual(['CreateFile', '\\\\?\\C:\\link', 0, 7, null, 3, 0x2200000, null]);
  expect(calls.at(-1)).toEqual(['CloseHandle', 1]);
});

test.each([5, 53, 64, 1326])('error %i does not mean that a path is missing', async (code) => {
  await expect(filesWith(0, SYMLINK, { GetFileAttributes: code }).files.inspect('C:\\a\\b')).rejects.toMatchObject({
    code,
  });
});

test.each([{}, { DeleteVolumeMountPoint: 2 }])(
  'the mount manager is told before a mount point goes (%j)',
  async (failures) => {
    const { files, changes } = filesWith(FOLDER_LINK, MOUNT, failures);
    await files.remove('C:\\mount');
    expect(changes()).toEqual([
      ['DeleteVolumeMountPoint', 'C:\\mount\\'],
      ['RemoveDirectory', '\\\\?\\C:\\mount'],
    ]);
  },
);

test.each([
  ['directory symlink', FOLDER_LINK, SYMLINK, 'symlink', 'RemoveDirectory'],
  ['file symlink', FILE_LINK, SYMLINK, 'symlink', 'DeleteFile'],
  ['stale socket', FILE_LINK, Buffer.from('2300008000000000', 'hex'), 'file', 'DeleteFile'],
])('a %s is removed by the call for its type', async (_name, attributes, data, kind, removal) => {
  const { files, changes } = filesWith(attributes, data);
  expect((await files.inspect('C:\\entry')).kind).toBe(kind);
  await files.remove('C:\\entry');
  expect(changes()).toEqual([[removal, '\\\\?\\C:\\entry']]);
});

test.each([
  ['\\\\srv\\share', '\\\\srv\\share\\'],
  ['\\\\srv\\share\\folder', '\\\\srv\\share\\folder'],
  [`${VOLUME}\\`, `${VOLUME}\\`],
])('a link to %s is a directory symlink that holds %s', async (target, stored) => {
  const { files, changes } = filesWith(FOLDER_LINK, SYMLINK);
  await files.makeLink('C:\\link', target);
  expect(changes()).toEqual([['CreateSymbolicLink', '\\\\?\\C:\\link', stored, 1]]);
});

test.skipIf(process.platform === 'win32')('the Windows machine does not open on another system', () => {
  expect(() => openWindowsMachine()).toThrow(/not Windows.*--simulate/);
});
