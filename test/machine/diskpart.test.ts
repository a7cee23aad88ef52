import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { lstat, mkdir, rmdir, unlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { Diskpart, type DiskpartOptions } from '../../src/machine/windows/diskpart.js';

/** Stands in for diskpart.exe. It keeps each script, fails when two run at once, and obeys two commands. */
const STAND_IN = String.raw`#!/bin/sh
cd "$(dirname "$0")" && [ "$1" = /s ] && mkdir running || exit 99
cat "$2" >> scripts
if grep -q wait "$2"; then until [ -e go ] || [ ! -e running ]; do sleep 0.02 >/dev/null; done; fi
rmdir running
if grep -q fail "$2"; then printf 'DiskPart 10\r\n\r\nFehler:\r\nDatentr\204ger fehlt.\r\n'; exit 4; fi
`;

describe.skipIf(process.platform === 'win32')('diskpart', () => {
  let folder: string;
  const at = (name: string) => join(folder, name);

  beforeEach(() => {
    folder = mkdtempSync(join(tmpdir(), 'disk part-'));
    mkdirSync(at('temp'));
    writeFileSync(at('diskpart'), STAND_IN, { mode: 0o755 });
  });

  afterEach(() => {
    const left = readdirSync(at('temp'));
    rmSync(folder, { recursive: true });
    expect(left).toEqual([]);
  });

  function open(options?: Partial<DiskpartOptions>) {
    const files = {
      makeClosedDirectory: (path: string) => mkdir(path),
      writeFile,
      remove: async (path: string) => ((await lstat(path)).isDirectory() ? rmdir(path) : unlink(path)),
    };
    return new Diskpart({ executable: at('diskpart'), temporaryFolder: at('temp'), files, ...options });
  }

  test('runs scripts in turn, goes on after a failure, and tells the observer', async () => {
    const ran = vi.fn();
    const diskpart = open({ observer: { ran } });
    const results = await Promise.allSettled([['one', 'two'], ['fail'], ['three']].map((lines) => diskpart.run(lines)));
    expect(readFileSync(at('scripts'), 'latin1')).toBe('one\r\ntwo\r\nfail\r\nthree\r\n');
    expect(results).toMatchObject([
      { status: 'fulfilled' },
      { reason: { code: 4, message: 'diskpart failed: Fehler: Datentr?ger fehlt (Windows error 4).' } },
      { status: 'fulfilled' },
    ]);
    expect(ran.mock.calls).toEqual([true, false, true].map((ok) => [['diskpart'], expect.any(Number), ok]));
  });

  test.each(['', ' ', 'a\nclean', 'größe', 'a\0'])('refuses the line %j', async (line) => {
    await expect(open().run(['list disk', line])).rejects.toThrow(/line 2 of its script/);
    expect(existsSync(at('scripts'))).toBe(false);
  });

  test('a signal ends the wait for a turn, but not a script that has begun', async () => {
    const diskpart = open();
    const controller = new AbortController();
    const [begun, waiting] = [diskpart.run(['wait'], controller), diskpart.run(['never'], controller)];
    await vi.waitUntil(() => existsSync(at('scripts')), { timeout: 60_000 });
    controller.abort(new Error('too late'));
    await expect(waiting).rejects.toThrow('too late');
    writeFileSync(at('go'), '');
    await Promise.all([begun, diskpart.run(['next'])]);
    expect(readFileSync(at('scripts'), 'latin1')).toBe('wait\r\nnext\r\n');
  });

  test('a run that hangs is ended', async () => {
    await expect(open({ timeoutMs: 200 }).run(['wait'])).rejects.toThrow(/did not finish in 0.2 s/);
  });

  test('a failure before the run has no exit code', async () => {
    for (const options of [{ executable: at('none') }, { temporaryFolder: at('none') }]) {
      await expect(open(options).run(['list disk'])).rejects.toMatchObject({ name: 'WindowsError', code: undefined });
    }
  });
});
