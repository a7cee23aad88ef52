import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { inspect } from 'node:util';
import fc from 'fast-check';
import { afterAll, describe, expect, it, vi } from 'vitest';
import { PowerShellPool } from '../../../src/machine/powershell/pool.js';
import { Secret } from '../../../src/util/secret.js';
import { openPool, PROBES, pwsh } from './support.js';

const AWKWARD = [
  '',
  `' " \` ‘ ’ ‚ ‛ “ ” „`,
  '’; exit 1; ’',
  '$(exit 1) $env:PATH @args',
  '* ? [a-z]',
  '2024-01-02T03:04:05Z',
  '/Date(0)/',
  '-Force',
  'a|b c:d\r\n\te\\',
  '\ufeffПароль 密码 🔑',
  'x'.repeat(100_000),
];

describe.skipIf(!pwsh)('the dispatcher', () => {
  const pool = new PowerShellPool({ executable: pwsh, wrapper: [PROBES, 'plain'] });
  afterAll(() => pool.close());

  const echo = async (parameters, ...select) => (await pool.run([{ cmdlet: 'Get-Volume', parameters }], { select }))[0];
  const failure = (pipeline, options) => pool.run(pipeline, options).then(expect.unreachable, (error) => error);
  const printed = async (pipeline) => {
    const lines = [];
    await pool.run(pipeline, { terminal: (line) => line && lines.push(line) }).catch(() => lines.push('failed'));
    return lines;
  };

  it('carries any text as data', async () => {
    const survives = async (text) => {
      const password = text.slice(0, 1000);
      const Credential = { user: `CORP\\${text}x`, password: new Secret(password) };
      const row = await echo({ Text: text, Credential }, 'Text', 'User', 'Password');
      expect(row).toEqual({ Text: text, User: Credential.user, Password: password });
      expect(await echo({ Text: new Secret(text) }, 'Text')).toEqual({ Text: text });
    };
    for (const text of AWKWARD) await survives(text);
    const texts = fc.string({ unit: 'binary' }).filter((text) => !text.includes('\0'));
    await fc.assert(fc.asyncProperty(texts, survives), { seed: 2, numRuns: 50 });
  });

  it('binds numbers, booleans and switches, and leaves out undefined', async () => {
    const parameters = { Size: Number.MAX_SAFE_INTEGER, Flag: false, Force: true, Text: undefined };
    const row = await echo(parameters, 'Size', 'Flag', 'Force', 'Bound');
    expect(row).toMatchObject({ Size: '9007199254740991', Flag: false, Force: true });
    expect(row.Bound.sort()).toEqual(['ErrorAction', 'Flag', 'Force', 'Size']);
  });

  it('refuses what cannot travel', async () => {
    await expect(echo({ Text: new Secret('hunter\0two') })).rejects.toThrow(/^The value for Text holds a NUL/);
    await expect(echo({ Size: 2 ** 53 })).rejects.toThrow(/whole number/);
    await expect(echo({ 'a b': 1 })).rejects.toThrow(/not a name/);
    await expect(pool.run([])).rejects.toThrow(/needs a cmdlet/);
  });

  it('runs nothing of a pipeline that names a cmdlet off the list', async () => {
    const pipeline = [{ cmdlet: 'Set-Disk' }, { cmdlet: 'Get-Date' }];
    expect((await failure(pipeline)).message).toMatch(/^Get-Date failed: Get-Date is not among the cmdlets/);
    expect(await printed(pipeline)).toEqual(['failed']);
  });

  it('returns raw CIM values, and no rows unless asked', async () => {
    const select = ['Number', 'Size', 'IsOffline', 'Paths', 'Absent'];
    expect(await pool.run([{ cmdlet: 'Get-Disk' }], { select })).toEqual([
      { Number: 0, Size: '18446744073709551615', IsOffline: false, Paths: ['C:\\'], Absent: null },
      { Number: 1, Size: '5', IsOffline: true, Paths: [], Absent: null },
    ]);
    expect(await pool.run([{ cmdlet: 'Get-Disk' }], { select: ['Paths'] })).toEqual([
      { Paths: ['C:\\'] },
      { Paths: [] },
    ]);
    expect(await pool.run([{ cmdlet: 'Get-Disk' }])).toEqual([]);
  });

  it('reads plain objects and hashtables, with enumerations as numbers', async () => {
    expect(await pool.run([{ cmdlet: 'Get-Service' }], { select: ['Status', 'Nested', 'Letter', 'Count'] })).toEqual([
      { Status: 4, Nested: [1, ['a', null]], Letter: 'C', Count: null },
      { Status: 1, Nested: null, Letter: null, Count: 7 },
    ]);
    const where = { Status: 1 };
    expect(await pool.run([{ cmdlet: 'Get-Service', where }], { select: ['Count'] })).toEqual([{ Count: 7 }]);
  });

  it.each([
    [{ UniqueId: 'DISK[0]' }, ['began', 'set 0']],
    [{ Size: 5, Number: 1 }, ['began', 'set 1']],
    [{}, ['began', 'set 0', 'set 1']],
    [{ Size: 5, Number: 0 }, []],
    [{ UniqueId: '*' }, []],
    [{ UniqueId: 'Disk\u00ad0' }, []],
    [{ Absent: '' }, []],
  ])('passes on only what equals %o, and starts no cmdlet without input', async (where, lines) => {
    expect(await printed([{ cmdlet: 'Get-Disk', where }, { cmdlet: 'Set-Disk' }])).toEqual(lines);
  });

  it('passes on a single object, or fails before the next step', async () => {
    const pipeline = (where) => [{ cmdlet: 'Get-Disk', where, single: true }, { cmdlet: 'Set-Disk' }];
    expect(await printed(pipeline({ Number: 1 }))).toEqual(['began', 'set 1']);
    expect(await printed(pipeline({}))).toEqual(['failed']);
    expect(await failure(pipeline({}))).toMatchObject({ operation: 'Get-Disk', id: 'SeveralMatches' });
  });

  it("loads no module but PowerShell's own", async () => {
    const crowded = openPool({ mode: 'crowded' }).pool;
    await expect(crowded.run([{ cmdlet: 'Get-IscsiConnection' }])).rejects.toMatchObject({
      id: 'CommandNotFoundException',
    });
  });

  it('stops at the first error, though it is not a terminating one', async () => {
    const failing = { cmdlet: 'Set-Disk', parameters: { FailWith: 'x', ErrorAction: 'Continue' } };
    expect(await printed([{ cmdlet: 'Get-Disk' }, failing, { cmdlet: 'Set-Disk' }])).toEqual([
      'began',
      'set 0',
      'failed',
    ]);
  });

  it('fails when an object binds to no parameter, or a cmdlet or parameter is missing', async () => {
    expect((await failure([{ cmdlet: 'Get-Disk' }, { cmdlet: 'Get-Volume' }])).id).toMatch(/^InputObjectNotBound/);
    expect((await failure([{ cmdlet: 'Get-Disk', parameters: { Port: 1 } }])).id).toMatch(/^NamedParameterNotFound/);
    expect((await failure([{ cmdlet: 'Get-MSDSMAutomaticClaimSettings' }])).id).toBe('CommandNotFoundException');
  });

  it.each([
    ['Windows System Error 1326', 1326],
    ['StorageWMI 40004', 40004],
    ['HRESULT 0xefff0009', 0xefff0009],
    ['MI RESULT 4', undefined],
    ['CmdletizationQuery_NotFound_Number', undefined],
  ])('takes the number from the id %s', async (id, code) => {
    const error = await failure([{ cmdlet: 'Get-Disk' }, { cmdlet: 'Set-Disk', parameters: { FailWith: id } }]);
    const facts = { name: 'WindowsError', operation: 'Set-Disk', code, id: `${id},Set-Disk`, category: 'ResourceBusy' };
    expect(error).toMatchObject(facts);
    expect(error.message).toContain('Nein. Doch');
  });

  it('takes the number from a Win32 exception inside the error', async () => {
    expect((await failure([{ cmdlet: 'Start-Service' }])).code).toBe(1058);
  });

  it('scrubs secrets from errors', async () => {
    const secret = new Secret('hunter2 $&  x');
    for (const command of [
      { cmdlet: 'Start-Service', parameters: { Say: secret } },
      { cmdlet: 'Start-Service', parameters: { Credential: { user: 'a', password: secret } } },
      { cmdlet: 'Get-Volume', parameters: { Size: secret } },
    ]) {
      const error = await failure([command]);
      expect(error.message).toContain('[redacted]');
      expect(inspect(error)).not.toContain('hunter2');
    }
  });

  it('is not confused by what cmdlets print', async () => {
    expect(await pool.run([{ cmdlet: 'Update-Disk' }], { select: ['Done'] })).toEqual([{ Done: true }]);
  });

  it('describes the shell', async () => {
    const shell = await pool.shell();
    expect(shell).toMatchObject({ version: expect.stringMatching(/^7\.\d/), languageMode: 'FullLanguage' });
    expect(shell.administrator).toBeTypeOf('boolean');
  });

  it('hands a secret to no module command, whose arguments could be logged', async () => {
    const traced = openPool({ mode: 'traced' }).pool;
    const lines = [];
    const options = { select: ['Password'], terminal: (line) => line && lines.push(line) };
    const Credential = { user: 'a', password: new Secret('b') };
    await traced.run([{ cmdlet: 'Get-Volume', parameters: { Credential } }], options);
    expect(lines).toEqual([]);
    await traced.run([{ cmdlet: 'Update-Disk' }], options);
    expect(lines).toContain('module command Write-Warning');
  });

  it("keeps Azure's variables from the worker", async () => {
    vi.stubEnv('AZURE_CLIENT_SECRET', 'x').stubEnv('HARMLESS', 'x');
    const [row] = await openPool().pool.run([{ cmdlet: 'Get-Volume' }], { select: ['Environment'] });
    vi.unstubAllEnvs();
    expect(row.Environment).toContain('HARMLESS');
    expect(row.Environment).not.toContain('AZURE_');
  });
});

describe.skipIf(!pwsh)('the scripts that ship', () => {
  const CHECK = `
    $newer = 'QuestionQuestion', 'QuestionQuestionEquals', 'QuestionDot', 'QuestionLBracket', 'QuestionMark', 'AndAnd', 'OrOr', 'Clean'
    foreach ($script in [Console]::In.ReadToEnd().Split([char] 0)) {
      $tokens = $errors = $null
      $tree = [Management.Automation.Language.Parser]::ParseInput($script, [ref] $tokens, [ref] $errors)
      $all = $tokens + $tokens.NestedTokens
      $faults = @($errors.ErrorId) + @($all.Where{ $_.Kind -in $newer -or $_.Text -cmatch '^\\$Is(Windows|Linux)$|\`[eu]' }.Text) +
        @($tree.FindAll({ $args[0].Background }, $true).Extent.Text)
      "faults: $faults".Trim()
    }`;
  const faultsOf = (scripts) =>
    execFileSync(pwsh, ['-NoProfile', '-Command', CHECK], { input: scripts.join('\0'), encoding: 'utf8' })
      .trim()
      .split(/\r?\n/);

  it('are ASCII, and use no syntax that Windows PowerShell 5.1 lacks', () => {
    const names = readdirSync('assets').filter((name) => name.endsWith('.ps1'));
    expect(names).toContain('dispatcher.ps1');
    const scripts = names.map((name) => readFileSync(`assets/${name}`, 'latin1'));
    for (const script of scripts) expect(script).toMatch(/^[\n -~]+$/);
    expect(faultsOf(scripts)).toEqual(scripts.map(() => 'faults:'));
  });

  it('are checked by something that knows the newer syntax', () => {
    const newer = [
      '$a ?? 1',
      '$a ??= 1',
      '${a}?.b',
      'a && b',
      'a || b',
      '$a ? 1 : 2',
      '"$($a ?? 1)"',
      'a &',
      '"`u{41}"',
      '(',
    ];
    expect(faultsOf(newer).map((line) => line !== 'faults:')).toEqual(newer.map(() => true));
  });
});
