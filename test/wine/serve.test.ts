import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, inject, onTestFinished, test } from 'vitest';
import { packageVersion } from '../../src/util/package.js';
import { addProgram, IMAGE, NODE, realPath, runInWine, startInWine } from './wine.js';

const prefix = inject('winePrefix')!;
const WINCSI = `${IMAGE}\\dist\\wincsi.js`;

describe.skipIf(!prefix)('the payload under node.exe', () => {
  test('wincsi.cmd passes on its arguments and the exit code', async () => {
    const launcher = ['cmd', '/c', `${IMAGE}\\wincsi.cmd`];
    expect(await runInWine(prefix, ...launcher, '--version')).toEqual({ code: 0, output: `${packageVersion()}\n` });
    const { code, output } = await runInWine(prefix, ...launcher, 'serve', '--no-such-flag');
    expect(output).toContain('such-flag');
    expect(code).not.toBe(0);
  });

  // Real: the bundle, node.exe, the pipe, gRPC, and every layer above Machine, on Windows paths.
  // Not real: the node, which is simulated, and its links (file-links.cjs). Wine has no AF_UNIX, so nothing registers.
  test("serves an SMB volume's life cycle on the named pipe, across a kill", async () => {
    const dir = 'C:\\node';
    const node = [NODE, '--require', `Z:${fileURLToPath(new URL('file-links.cjs', import.meta.url))}`];
    const kubelet = await addProgram(prefix, 'kubelet');
    const read = (path: string) => readFileSync(realPath(prefix, `${dir}\\${path}`), 'utf8');

    async function serveAndPlay(step: string) {
      const server = startInWine(prefix, ...node, WINCSI, 'serve', '--simulate', dir, '--node-name', 'wine-1');
      onTestFinished(() => void server.kill());
      const { code, output } = await runInWine(prefix, ...node, kubelet, dir, step);
      server.kill();
      expect(code, `${output}\n${(await server.ended).output}`).toBe(0);
      return JSON.parse(output);
    }

    const healthy = { nodeId: 'wine-1', totalBytes: 100 * 2 ** 30, abnormal: false };
    expect(await serveAndPlay('up')).toEqual({ ...healthy, kind: 'symlink' });
    expect(JSON.parse(read('host.json')).mappings).toMatchObject([{ remotePath: '\\\\files.example\\data' }]);
    expect(await serveAndPlay('down')).toEqual({ ...healthy, kind: 'missing' });
    expect(JSON.parse(read('host.json')).mappings).toEqual([]);
    expect(read('shares\\data\\hello.txt')).toBe('from the pod');
  });
});
