import { readdirSync } from 'node:fs';
import { expect } from 'vitest';
import { pluginStarter, shareTarget } from '../../src/cli/selftest.js';
import { loadSettings } from '../../src/cli/settings/index.js';
import { type Report, runSelftest, type SelftestOptions } from '../../src/selftest/index.js';
import { FOLDER } from '../../src/selftest/workspace.js';
import { type HostState, sampleHost, type SimulatedMachine } from '../../src/simulator/index.js';
import { parentOf } from '../../src/util/windows-path.js';
import { open, temporaryFolder } from '../simulator/node.js';

export const settings = await loadSettings({}, {});
export const SHARE = '\\\\files.example\\data';
export const ACCOUNT = {
  WINCSI_SMB_USERNAME: 'app',
  WINCSI_SMB_PASSWORD: 'sample-password',
  WINCSI_SMB_DOMAIN: 'CORP',
};
export const smb = shareTarget('//files.example/data', ACCOUNT, settings);
export const MAPPING = { remotePath: SHARE, user: 'CORP\\app', password: 'sample-password' };

export async function sampleNode(change: (host: HostState) => unknown = () => undefined) {
  const dir = temporaryFolder();
  const machine = await open(dir);
  machine.edit(change);
  return { dir, machine };
}

export function run(machine: SelftestOptions['machine'], more: Partial<SelftestOptions> = {}) {
  return runSelftest({ machine, settings, startPlugin: pluginStarter(settings), ...more });
}

export function named(report: Report, outcome: string) {
  return report.checks.filter((check) => check.outcome === outcome).map(({ name }) => name);
}

export function failures(report: Report) {
  return report.checks.filter(({ outcome }) => outcome === 'failed').map(({ name, detail }) => `${name}: ${detail}`);
}

export function check(report: Report, name: string) {
  return report.checks.find((each) => each.name === name)!;
}

export async function expectUntouched(machine: SimulatedMachine, dir: string) {
  const { disks, mappings } = sampleHost();
  expect(machine.host()).toMatchObject({ mappings });
  expect(machine.host().disks).toEqual(disks);
  expect(await machine.files.list(parentOf(FOLDER))).toEqual([]);
  expect(readdirSync(`${dir}/shares/data`)).toEqual([]);
}

/** Ends a run as soon as the named check has, which spares the time of the rest. */
export function until(name: string) {
  const stop = new AbortController();
  return { signal: stop.signal, onResult: (result: { name: string }) => void (result.name === name && stop.abort()) };
}
