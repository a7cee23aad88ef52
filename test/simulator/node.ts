import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { createHost } from '../../src/host/index.js';
import type { Command } from '../../src/machine/machine.js';
import { type DiskState, type HostState, openSimulator, type SimulatorOptions } from '../../src/simulator/index.js';
import { GiB, MiB } from '../../src/util/quantity.js';
import { Secret } from '../../src/util/secret.js';

export const GUID = '11111111-2222-3333-4444-555555555555';
export const VOLUME = `\\\\?\\Volume{${GUID}}\\`;
export const SHARE = '\\\\files.example\\data';
export const PASSWORD = 'first-password';

export const server = (more = {}) => ({
  names: ['files.example', '192.0.2.10'],
  accounts: { 'CORP\\app': PASSWORD, 'CORP\\other': PASSWORD },
  shares: [
    { name: 'Data', dir: 'shares/data', sizeBytes: 1000, usedBytes: 250 },
    { name: 'closed', dir: 'shares/closed', rootDenied: true },
  ],
  ...more,
});
export const mapping = (remotePath = SHARE, more = {}) => ({
  remotePath,
  user: 'CORP\\app',
  password: PASSWORD,
  ...more,
});
export const login = (user = 'CORP\\app', password = PASSWORD) => ({ user, password: new Secret(password) });

export const ntfsDisk = (more: DiskState = {}, partition = {}): DiskState => ({
  uniqueId: 'D',
  sizeBytes: 10 * GiB,
  style: 'GPT',
  partitions: [
    { type: 'reserved', sizeBytes: 16 * MiB },
    { sizeBytes: 10 * GiB - 18 * MiB, content: 'ntfs', guid: GUID, dir: 'disks/d', ...partition },
  ],
  ...more,
});

export function temporaryFolder() {
  // macOS's own temporary folder is too long for a socket's path.
  const dir = fs.mkdtempSync(join(process.platform === 'darwin' ? '/tmp' : tmpdir(), 'sim-'));
  onTestFinished(() => fs.rmSync(dir, { recursive: true, force: true }));
  return dir;
}

export async function open(dir: string, options?: SimulatorOptions) {
  const machine = await openSimulator(dir, options);
  onTestFinished(() => machine.close());
  return machine;
}

export async function start(state: HostState, options?: SimulatorOptions) {
  const dir = temporaryFolder();
  const at = (path: string) => join(dir, path);
  const write = (path: string, text = '') => {
    fs.mkdirSync(dirname(at(path)), { recursive: true });
    fs.writeFileSync(at(path), text);
  };
  const read = (path: string) => fs.readFileSync(at(path), 'utf8');
  write('host.json', JSON.stringify(state));
  const machine = await open(dir, options);
  return {
    dir,
    at,
    read,
    write,
    machine,
    files: machine.files,
    host: createHost(machine),
    run: (cmdlet: string, parameters = {}, select?: string[]) =>
      machine.run([{ cmdlet, parameters } as Command], { select }),
    /** As someone else edits it: behind the simulator's back. */
    edit(change: (host: HostState) => unknown) {
      const host = JSON.parse(read('host.json'));
      change(host);
      write('host.json', JSON.stringify(host));
    },
    calls: () =>
      read('calls.jsonl')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
  };
}

/** The error's number, else its id; `ok` if there is none. */
export function outcome(call: Promise<unknown>) {
  return call.then(
    () => 'ok',
    (error) => error.code ?? error.id?.split(',')[0] ?? error.message,
  );
}
