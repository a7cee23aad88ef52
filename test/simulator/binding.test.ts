import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CMDLETS } from '../../src/machine/cmdlets.js';
import { packageFile } from '../../src/util/package.js';
import { login, mapping, ntfsDisk, outcome, server, SHARE, start, VOLUME } from './node.js';

const ours = JSON.parse(readFileSync(packageFile('assets', 'cmdlet-signatures.json'), 'utf8'));

test('every allowed cmdlet has a signature', () => {
  expect(Object.keys(ours.cmdlets)).toEqual(expect.arrayContaining([...CMDLETS]));
});

test("the signatures are Microsoft's", ({ skip }) => {
  const reference = packageFile('..', 'shared', 'data', 'cmdlets.json');
  if (!existsSync(reference)) {
    console.warn('SKIPPED: there is no reference copy of the cmdlet signatures beside this checkout.');
    skip();
  }
  const { source, cmdlets } = JSON.parse(readFileSync(reference, 'utf8'));
  expect(ours.source).toBe(source);
  for (const [name, signature] of Object.entries(ours.cmdlets)) {
    if (name in cmdlets) expect(signature, name).toEqual(cmdlets[name]);
    else expect(ours.abridged).toContain(name);
  }
});

test.each([
  ['Clear-Disk', { Number: 0 }, 'CommandNotFoundException'],
  ['constructor', {}, 'CommandNotFoundException'],
  ['Get-Disk', { Lun: 0 }, 'NamedParameterNotFound'],
  ['Get-Disk', { number: '0' }, 'ok'],
  ['Get-Disk', { Number: -1 }, 'ParameterArgumentTransformationError'],
  ['Get-Disk', { Number: 0, UniqueId: 'D' }, 'AmbiguousParameterSet'],
  ['Get-Disk', { Number: 9 }, 'CmdletizationQuery_NotFound_Number'],
  ['Get-Disk', { UniqueId: '[' }, 'WildcardPattern_Invalid'],
  ['Set-Disk', { Number: 0, IsOffline: false, IsReadOnly: false }, 'AmbiguousParameterSet'],
  ['Set-Disk', { Number: 0, IsOffline: 'false' }, 'ParameterArgumentTransformationError'],
  ['Set-Disk', { IsOffline: true }, 'MissingMandatoryParameter'],
  ['Set-Disk', { UniqueId: '', IsOffline: true }, 'ParameterArgumentValidationErrorEmptyStringNotAllowed'],
  ['Initialize-Disk', {}, 'MissingMandatoryParameter'],
  ['Format-Volume', { Path: VOLUME }, 'InvalidOperation'],
  ['Format-Volume', { Path: VOLUME, WhatIf: true }, 'ok'],
  ['Format-Volume', { Path: VOLUME, FileSystem: 'ext4', Confirm: false }, 'ParameterArgumentTransformationError'],
  ['Remove-SmbGlobalMapping', { RemotePath: SHARE }, 'InvalidOperation'],
  ['Disconnect-IscsiTarget', { NodeAddress: 'x' }, 'InvalidOperation'],
  ['New-SmbGlobalMapping', { RemotePath: SHARE }, 'MissingMandatoryParameter'],
  ['New-SmbGlobalMapping', { RemotePath: SHARE, Credential: login(), TcpPort: 1445 }, 'NamedParameterNotFound'],
])('%s %j gives %s, and changes nothing', async (cmdlet, parameters, expected) => {
  const state = { disks: [ntfsDisk()], servers: [server()], mappings: [mapping()] };
  const node = await start(state);
  expect(await outcome(node.run(cmdlet, parameters))).toBe(expected);
  expect(node.read('host.json')).toBe(JSON.stringify(state));
});

test('query parameters honour wildcards, and `where` does not', async () => {
  const { run, machine } = await start({ disks: ['a1', 'A2', '[a]1'].map((uniqueId) => ({ uniqueId })) });
  const ids = async (UniqueId: string) =>
    (await run('Get-Disk', { UniqueId }, ['UniqueId'])).map((row) => row.UniqueId);
  expect([await ids('a*'), await ids('[a]1'), await ids('`[a`]?')]).toEqual([['a1', 'A2'], ['a1'], ['[a]1']]);
  await expect(ids('b*')).rejects.toMatchObject({ category: 'ObjectNotFound' });
  const where = (UniqueId: string) =>
    machine.run([{ cmdlet: 'Get-Disk', where: { UniqueId } }], { select: ['number', 'Absent'] });
  expect([await where('[A]1'), await where('a*')]).toEqual([[{ number: 2, Absent: null }], []]);
});

test('a pipeline is checked before its first command acts, and an object must fit', async () => {
  const { machine } = await start({ disks: [{}] });
  const initialize = { cmdlet: 'Initialize-Disk', parameters: { Number: 0, PassThru: true } } as const;
  expect(await outcome(machine.run([initialize, { cmdlet: 'New-Partition', parameters: { Maximum: true } }]))).toBe(
    'NamedParameterNotFound',
  );
  expect(machine.host().disks).toEqual([{}]);
  expect(await outcome(machine.run([{ cmdlet: 'Get-Disk' }, { cmdlet: 'Get-IscsiTarget' }]))).toBe(
    'InputObjectNotBound',
  );
});
