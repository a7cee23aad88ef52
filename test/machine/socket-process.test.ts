import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { bundle, ROOT } from '../../scripts/build.mjs';
import { echoes } from '../support/echo.js';

const MOST_FILES = 64;

describe.runIf(process.platform === 'linux')('a bundled process with a socket', () => {
  let outdir: string;
  let path: string;
  let child: ChildProcess;

  beforeAll(async () => {
    // Inside the package, where the bundle finds its assets.
    mkdirSync(join(ROOT, 'build'), { recursive: true });
    outdir = mkdtempSync(join(ROOT, 'build', 'sockets-'));
    await bundle({ program: 'test/machine/socket-program.ts' }, outdir);
  });

  afterAll(() => rmSync(outdir, { recursive: true }));

  afterEach(() => {
    child.kill('SIGKILL');
    rmSync(join(path, '..'), { recursive: true });
  });

  function start(scene: string) {
    path = join(mkdtempSync(join(tmpdir(), 'sock-')), 'a.sock');
    const command = [process.execPath, join(outdir, 'program.js'), scene, path];
    child = spawn('sh', ['-c', `ulimit -n ${MOST_FILES} && exec "$@"`, 'sh', ...command]);
    return child;
  }

  test.each([
    ['close', 0],
    ['exit', 7],
    ['throw', 1],
  ])('ends after %s', async (scene, code) => {
    expect(await once(start(scene), 'exit')).toEqual([code, null]);
  });

  test('passes no socket to a child but its output', async () => {
    expect((await text(start('child').stdout!)).match(/\d+(?= -> socket:)/g)).toEqual(['1']);
  });

  test('stays alive, and its threads stay asleep, while connections are idle', async () => {
    await once(start('serve').stdout!, 'data');
    const idle = connect(path);
    const threads = readdirSync(`/proc/${child.pid}/task`);
    const state = () => threads.map((id) => readFileSync(`/proc/${child.pid}/task/${id}/schedstat`, 'utf8'));
    await vi.waitFor(
      async () => {
        const before = state();
        await sleep(500);
        expect(state()).toEqual(before);
      },
      { timeout: 60_000 },
    );
    expect(await echoes(idle)).toBe(true);
  });

  test('out of descriptors, serves the connections that it has, and the others when there is room', async () => {
    await once(start('serve').stdout!, 'data');
    const connections = Array.from({ length: 2 * MOST_FILES }, () => connect(path));
    await vi.waitUntil(() => readdirSync(`/proc/${child.pid}/fd`).includes(`${MOST_FILES - 1}`), { timeout: 60_000 });
    for (const connection of connections) expect(await echoes(connection)).toBe(true);
  });
});
