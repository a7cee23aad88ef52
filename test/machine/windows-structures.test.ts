import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { extendedPath, plainestPath } from '../../src/machine/windows/paths.js';
import { ADMINISTRATORS_ONLY, isProtected, withContainerRight } from '../../src/machine/windows/sddl.js';
import { parseDeviceId, parseFoundName, parseReparsePoint } from '../../src/machine/windows/structures.js';
import { reparseData, VOLUME } from './reparse-data.js';

const r = String.raw;

describe('paths', () => {
  test.each([
    [r`C:\a\b`, r`\\?\C:\a\b`],
    ['c:/a//b/./c/../', r`\\?\c:\a\b`],
    ['C:\\', '\\\\?\\C:\\'],
    [r`C:\..\..\a`, r`\\?\C:\a`],
    [r`\\srv\share`, '\\\\?\\UNC\\srv\\share\\'],
    [r`\\srv\share\..\a`, r`\\?\UNC\srv\share\a`],
    [r`\\?\UNC\srv\share\a`, r`\\?\UNC\srv\share\a`],
    [VOLUME, `${VOLUME}\\`],
    [`${VOLUME}\\a\\`, `${VOLUME}\\a`],
  ])('%s is opened as %s', (path, extended) => {
    expect(extendedPath(path)).toBe(extended);
  });

  test.each([
    '',
    'a',
    'C:',
    'C:a',
    r`\a`,
    r`\\srv`,
    r`\\.\PhysicalDrive0`,
    r`\\?\GLOBALROOT\x`,
    'C:\\a\0b',
    r`C:\*`,
    r`C:\a:b`,
  ])('%j is refused', (path) => {
    expect(() => extendedPath(path)).toThrow(expect.objectContaining({ code: 123 }));
  });

  test('a target is stored plainly unless Win32 would change or refuse it', () => {
    expect(plainestPath(r`\\srv\share`)).toBe('\\\\srv\\share\\');
    expect(plainestPath('\\\\srv\\share\\a\\')).toBe(r`\\srv\share\a`);
    for (const name of ['dot.', 'space ', 'NUL', 'com1.txt', 'x'.repeat(250)]) {
      expect(plainestPath(`C:\\${name}`)).toBe(`\\\\?\\C:\\${name}`);
    }
  });
});

describe('reparse points', () => {
  const link = r`D:\pods\link`;
  const volume = VOLUME.replace('\\\\?', '\\??');

  test.each([
    ['symlink', r`\??\C:\stage`, 'symlink', r`C:\stage`],
    ['symlink', '\\??\\C:\\', 'symlink', 'C:\\'],
    ['symlink', '\\??\\UNC\\srv\\share\\', 'symlink', r`\\srv\share`],
    ['symlink', '\\??\\UNC\\srv\\share\\größe\\', 'symlink', r`\\srv\share\größe`],
    ['symlink', volume, 'symlink', `${VOLUME}\\`],
    ['symlink', r`\??\GLOBALROOT\Device\X`, 'symlink', r`\\?\GLOBALROOT\Device\X`],
    ['relative', r`..\other`, 'symlink', r`D:\other`],
    ['relative', r`\var\lib`, 'symlink', r`D:\var\lib`],
    ['mount', '\\??\\C:\\stage\\', 'junction', r`C:\stage`],
    ['mount', `${volume}\\`, 'mount-point', `${VOLUME}\\`],
    ['mount', `${volume}\\folder`, 'junction', `${VOLUME}\\folder`],
  ] as const)('a %s holding %s is a %s to %s', (type, stored, kind, target) => {
    expect(parseReparsePoint(link, reparseData(type, stored))).toEqual({ kind, target });
  });

  test('a socket is no link', () => {
    expect(parseReparsePoint(link, Buffer.from('2300008000000000', 'hex'))).toBeUndefined();
  });
});

test("a found name ends at its NUL, before an earlier name's remains", () => {
  const data = Buffer.alloc(592, 0x41);
  data.write('名\0', 44, 'utf16le');
  expect(parseFoundName(data)).toBe('名');
});

describe('page 0x83', () => {
  function descriptor(...identifiers: [codeSet: number, association: number, bytes: Buffer][]): Buffer {
    const entries = identifiers.map(([codeSet, association, bytes]) => {
      const entry = Buffer.alloc(16 + Math.ceil(bytes.length / 4) * 4 + 4);
      entry.writeUInt32LE(codeSet);
      entry.writeUInt16LE(bytes.length, 8);
      entry.writeUInt16LE(entry.length, 10);
      entry.writeUInt32LE(association, 12);
      bytes.copy(entry, 16);
      return entry;
    });
    const header = Buffer.alloc(12);
    header.writeUInt32LE(entries.length, 8);
    return Buffer.concat([header, ...entries]);
  }
  const naa = Buffer.from('60022480ABCDEF', 'hex');

  test("gives the device's own first identifier", () => {
    expect(parseDeviceId(descriptor([2, 0, Buffer.from('Google  disk-1')], [1, 0, naa]))).toBe('Google  disk-1');
    expect(parseDeviceId(descriptor([2, 1, Buffer.from('port')], [3, 0, naa], [1, 0, naa]))).toBe('60022480abcdef');
    expect(parseDeviceId(descriptor([1, 2, naa]))).toBe('');
  });

  test('never gives part of an identifier, and survives any bytes', () => {
    expect(parseDeviceId(descriptor([1, 0, naa]).subarray(0, 30))).toBe('');
    const parses = (bytes: Uint8Array) => parseDeviceId(Buffer.from(bytes)).length <= 2 * bytes.length;
    fc.assert(fc.property(fc.uint8Array({ max: 3, maxLength: 80, size: 'max' }), parses), { seed: 83 });
  });
});

describe("the containers' right", () => {
  const right = '(A;OICI;0x1301bf;;;AU)';

  test('follows the own entries, precedes the inherited ones, and is added once', () => {
    const [own, inherited] = ['D:AI(D;;FW;;;BG)(A;OICIIO;GA;;;CO)', '(A;OICIID;FA;;;SY)(A;ID;FA;;;BA)'];
    expect(withContainerRight(own)).toBe(own + right);
    expect(withContainerRight(own + inherited)).toBe(own + right + inherited);
    expect(withContainerRight(own + right)).toBe(own + right);
  });

  test.each(['', 'D:NO_ACCESS_CONTROL'])('takes nothing from a folder that is open to all (%j)', (dacl) => {
    expect(withContainerRight(dacl)).toBe(dacl);
  });

  test('leaves a protected list protected', () => {
    expect([ADMINISTRATORS_ONLY, 'D:PAI(A;;FA;;;SY)', 'D:AI(A;;FA;;;PU)'].map(isProtected)).toEqual([
      true,
      true,
      false,
    ]);
  });
});
