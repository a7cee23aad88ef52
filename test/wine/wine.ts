import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { bundle } from '../../scripts/build.mjs';

/** Where the image's files are. The space is there to catch a path without quotes. */
export const IMAGE = 'C:\\hpc image';
export const NODE = `${IMAGE}\\node.exe`;

export function wineEnvironment(prefix: string): NodeJS.ProcessEnv {
  const { PATH, HOME } = process.env;
  // Without a UTF-8 locale Wine cannot store a name that is not ASCII.
  return { PATH, HOME, LC_ALL: 'C.UTF-8', WINEPREFIX: prefix, WINEDEBUG: '-all', WINEDLLOVERRIDES: 'mscoree,mshtml=' };
}

export function realPath(prefix: string, path: string): string {
  return join(prefix, 'drive_c', ...path.split('\\').slice(1));
}

/** Bundles a test's program into the image, where it finds the shipped assets and koffi. Returns its Windows path. */
export async function addProgram(prefix: string, name: string): Promise<string> {
  await bundle({ [name]: `test/wine/${name}.ts` }, realPath(prefix, `${IMAGE}\\tests`));
  return `${IMAGE}\\tests\\${name}.js`;
}

export function startInWine(prefix: string, ...command: string[]) {
  // node.exe cannot write to a Linux pipe.
  const log = join(prefix, `${randomUUID()}.log`);
  const file = openSync(log, 'a');
  const options = { env: wineEnvironment(prefix), cwd: realPath(prefix, 'C:') };
  const child = spawn('wine', command, { ...options, stdio: ['ignore', file, file] });
  closeSync(file);
  const output = () => readFileSync(log, 'utf8');
  const ended = once(child, 'exit').then(([code]) => ({ code, output: output() }));
  return { output, ended, kill: () => child.kill('SIGKILL') };
}

export function runInWine(prefix: string, ...command: string[]) {
  return startInWine(prefix, ...command).ended;
}
