// Installs wincsi outside the checkout, from a packed archive and from a git URL, and uses it there as others would.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ROOT } from './build.mjs';

const PROGRAM = `
import { createHost, type Disk, WindowsError } from 'wincsi';
import { openSimulator } from 'wincsi/simulator';

const machine = await openSimulator('node');
const host = createHost(machine);
const disks: Disk[] = await host.disk.list({ signal: AbortSignal.timeout(10_000) });
const failure = await host.smb.map('//files.example/data', { user: 'CORP\\\\app', password: 'wrong' }).catch((error: unknown) => error);
// @ts-expect-error If the types had resolved to nothing, this would pass.
disks.map((disk) => disk.noSuchField);
await machine.close();
if (disks.length === 0 || !(failure instanceof WindowsError) || failure.code !== 1326) throw new Error('The library gave a wrong answer.');
`;
const TSCONFIG = { compilerOptions: { strict: true, module: 'NodeNext', target: 'ES2022' }, files: ['program.ts'] };

function run(cwd, command, ...args) {
  return execFileSync(command, args, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });
}

function check(folder, source) {
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(TSCONFIG));
  writeFileSync(join(folder, 'program.ts'), PROGRAM);
  run(folder, 'npm', 'install', '--no-audit', '--no-fund', '--loglevel=error', source);
  if (!/simulated/i.test(run(folder, join(folder, 'node_modules/.bin/wincsi'), 'demo')))
    throw new Error('The demo did not run.');
  run(folder, process.execPath, join(ROOT, 'node_modules/typescript/bin/tsc'));
  run(folder, process.execPath, 'program.js');
  const { version } = JSON.parse(readFileSync(join(folder, 'node_modules/wincsi/package.json'), 'utf8'));
  console.log(
    `ok   wincsi ${version} from ${source.startsWith('git+') ? 'a git URL' : 'npm pack'}: the demo runs, and the types resolve`,
  );
}

const scratch = mkdtempSync(join(tmpdir(), 'wincsi-install-'));
try {
  run(ROOT, 'npm', 'pack', '--loglevel=error', '--pack-destination', scratch);
  check(join(scratch, 'packed'), join(scratch, readdirSync(scratch)[0]));
  // This installs the last commit, not the working tree.
  check(
    join(scratch, 'cloned'),
    `git+${pathToFileURL(ROOT).href.replace(/\/$/, '')}#${run(ROOT, 'git', 'rev-parse', 'HEAD').trim()}`,
  );
} catch (error) {
  console.error(error.stdout || error.message);
  process.exitCode = 1;
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
