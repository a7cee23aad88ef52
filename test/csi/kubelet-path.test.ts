import { win32 } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkPath, checkVolumePath } from '../../src/csi/kubelet-path.js';
import { isRefusal } from '../../src/util/errors.js';
import { KUBELET } from './wire.js';

const check = (path: string) => checkPath(KUBELET, 'target_path', path);
const refusal = (reason: string, says: RegExp) =>
  expect.objectContaining({ reason, message: expect.stringMatching(says) });

test.each([
  [
    '\\var\\lib\\kubelet\\plugins\\kubernetes.io\\csi\\pv\\a\\globalmount',
    'plugins\\kubernetes.io\\csi\\pv\\a\\globalmount',
  ],
  [
    '/var/lib/kubelet/pods/u/volumes/kubernetes.io~csi/#az#s/mount',
    'pods\\u\\volumes\\kubernetes.io~csi\\#az#s\\mount',
  ],
  ['C:\\var\\lib\\kubelet\\\\pods/u\\console\\', 'pods\\u\\console'],
  ["C:\\var\\lib\\kubelet\\pods\\größe [1] $(x) 'a'", "pods\\größe [1] $(x) 'a'"],
])('%s is taken', (sent, below) => {
  expect(check(sent)).toBe(`${KUBELET}\\${below}`);
});

test("kubelet's folder may be written in any case, and lie on any drive", () => {
  expect(check('c:\\VAR\\lib\\Kubelet\\pods\\u')).toBe('c:\\VAR\\lib\\Kubelet\\pods\\u');
  expect(checkPath('D:/k/', 'target_path', 'd:\\k\\pods\\u')).toBe('d:\\k\\pods\\u');
});

test.each<[string, RegExp]>([
  ['', /missing/],
  ['relative', /inside/],
  ['C:var\\lib\\kubelet\\pods\\u', /inside/],
  ['D:\\var\\lib\\kubelet\\pods\\u', /inside/],
  ['C:\\var\\lib\\\u212Aubelet\\pods\\u', /inside/],
  ['\\\\var\\lib\\kubelet\\pods\\u', /inside/],
  [KUBELET, /inside/],
  [`${KUBELET}\\`, /inside/],
  [`${KUBELET}2\\pods\\u`, /inside/],
  [`\\\\?\\${KUBELET}\\pods\\u`, /device path/],
  [`//./${KUBELET}\\pods\\u`, /device path/],
  [`\\??\\${KUBELET}\\pods\\u`, /device path/],
])('%j is refused', (sent, says) => {
  expect(() => check(sent)).toThrow(refusal('invalid', new RegExp(`^target_path .*${says.source}`)));
});

test.each<[RegExp, ...string[]]>([
  [/"\.\."/, '..\\x', 'pods/../pods/u', 'pods\\.\\u'],
  [/dot or a space/, 'pods\\u.', 'pods\\.. \\x', 'plugins \\wincsi'],
  [/stream/, 'pods\\u:s', 'plugins::$INDEX_ALLOCATION\\wincsi'],
  [/wildcard/, 'pods\\*', 'pods\\u?', 'pods\\<', 'pods\\"'],
  [/device/, 'pods\\NUL', 'pods\\con.txt\\x', 'pods\\COM1 .x', 'pods\\lpt²', 'pods\\CONOUT$'],
  [/8\.3/, 'PLUGIN~1\\x', 'pods\\SMBCSI~1.IO'],
  [/control/, 'pods\\u\n', 'pods\\u\0x', 'pods\\u\u0085'],
  [/over \d+/, `pods\\${'a'.repeat(256)}`, 'pods\\'.repeat(500)],
  [/own folders/, 'pods', 'Plugins\\', 'plugins\\kubernetes.io'],
  [/sockets and records/, 'plugins\\WinCSI', 'plugins\\wincsi\\a', 'plugins\\a.io\\csi.sock', 'plugins_registry\\a'],
  [/inside a volume/, 'pods\\u\\volumes\\k\\v\\mount\\a', 'plugins\\kubernetes.io\\csi\\d\\h\\globalmount\\a'],
])("below kubelet's folder: %s", (says, ...paths) => {
  for (const below of paths) expect(() => check(`${KUBELET}\\${below}`), below).toThrow(refusal('invalid', says));
});

test('a plain relative volume_path is not found, and any other bad one is invalid', () => {
  expect(() => checkVolumePath(KUBELET, 'some/path')).toThrow(refusal('not-found', /volume_path/));
  for (const path of ['', '../path', 'C:\\Windows']) {
    expect(() => checkVolumePath(KUBELET, path)).toThrow(refusal('invalid', /volume_path/));
  }
});

test("whatever is taken is its own canonical form, inside kubelet's folder", () => {
  const piece = fc.constantFrom('\\', '\\', '/', '.', '..', ' ', 'pods', 'a', 'b', ':', 'C:');
  let taken = 0;
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 8 }), (pieces) => {
      let path;
      try {
        path = check(`${KUBELET}\\${pieces.join('')}`);
      } catch (error) {
        return isRefusal(error, 'invalid');
      }
      taken += 1;
      return win32.resolve(path) === path && path.startsWith(`${KUBELET}\\`);
    }),
    { seed: 1, numRuns: 2000 },
  );
  expect(taken).toBeGreaterThan(100);
});
