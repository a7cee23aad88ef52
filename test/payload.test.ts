import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ROOT } from '../scripts/build.mjs';
import { buildPayload, checkIntegrity, DownloadError } from '../scripts/payload.mjs';

const read = (...path: string[]) => readFileSync(join(...path), 'utf8');
const filesIn = (folder: string) => readdirSync(folder, { recursive: true, encoding: 'utf8' }).sort();
const dockerfile = read(ROOT, 'Dockerfile.windows');
const scratch = mkdtempSync(join(tmpdir(), 'wincsi-payload-'));

afterAll(() => rmSync(scratch, { recursive: true }));

describe('the payload', () => {
  const payload = join(scratch, 'payload');

  beforeAll(() =>
    buildPayload(payload).catch((error: Error) => {
      if (!(error instanceof DownloadError) || process.env.CI === 'true') throw error;
      console.warn(`SKIPPED: the payload tests need the npm registry. ${error.message}`);
    }),
  );

  const built = test.extend<{ _built: void }>({
    _built: [({ skip }, use) => (existsSync(payload) ? use() : skip()), { auto: true }],
  });

  built('runs far from any node_modules', () => {
    const output = execFileSync(process.execPath, [join(payload, 'dist', 'wincsi.js'), '--version'], { cwd: scratch });
    expect(output.toString()).toContain(JSON.parse(read(ROOT, 'package.json')).version);
    expect(filesIn(payload).filter((file) => file.includes('node_modules'))).toEqual([]);
  });

  built('holds every asset and proto, and the licences of what is bundled', () => {
    for (const folder of ['assets', 'proto'])
      expect(filesIn(join(payload, folder))).toEqual(filesIn(join(ROOT, folder)));
    for (const name of ['koffi', '@grpc/grpc-js'])
      expect(read(payload, 'THIRD-PARTY-NOTICES.txt')).toContain(`= ${name} `);
  });

  built("holds koffi's binary for Windows x64", () => {
    const binary = readFileSync(join(payload, 'native', 'koffi.node'));
    const header = binary.readUInt32LE(0x3c);
    expect(binary.toString('latin1', header, header + 6)).toBe('PE\0\0\x64\x86');
  });

  built("has the files that wincsi.cmd and the image's entry point name", () => {
    const launcher = [...read(payload, 'wincsi.cmd').matchAll(/"%~dp0([^"]+)"/g)].map(([, path]) => path);
    const entryPoint = JSON.parse(/^ENTRYPOINT (.*)/m.exec(dockerfile)![1]);
    expect(entryPoint).toEqual(launcher.map((path) => `%CONTAINER_SANDBOX_MOUNT_POINT%\\${path}`));
    const [runtime, script] = launcher;
    expect(dockerfile).toContain(`/runtime/${runtime} `);
    expect(dockerfile).toContain('COPY --from=runtime /runtime/ /\n');
    expect(dockerfile).toContain(`COPY --from=payload ${/payload\.mjs (\S+)\n/.exec(dockerfile)![1]}/ /\n`);
    expect(existsSync(join(payload, ...script.split('\\')))).toBe(true);
  });

  built('replaces an earlier payload whole', async () => {
    writeFileSync(join(payload, 'dist', 'old.js'), '');
    await buildPayload(payload);
    expect(filesIn(join(payload, 'dist'))).not.toContain('old.js');
  });
});

test("a folder with someone's files is refused, and left as it was", async () => {
  const folder = join(scratch, 'documents');
  mkdirSync(folder);
  writeFileSync(join(folder, 'letter.txt'), '');
  await expect(buildPayload(folder)).rejects.toThrow(/Name an empty folder/);
  expect(filesIn(folder)).toEqual(['letter.txt']);
});

test('a download that differs from the lockfile is refused', () => {
  expect(() => checkIntegrity('koffi', Buffer.from('other'), 'sha512-pinned')).toThrow(
    /package-lock.json says sha512-pinned/,
  );
});

test('the image pins Node.js 22 by version and checksum, and runs nothing in its Windows stage', () => {
  expect(dockerfile).toMatch(/^ARG WINDOWS_NODE_VERSION=22\.\d+\.\d+\nARG WINDOWS_NODE_SHA256=[0-9a-f]{64}$/m);
  expect(dockerfile).toMatch(/WINDOWS_NODE_SHA256\}.*sha256sum -c/);
  expect(dockerfile.split(/^FROM /m).at(-1)).not.toMatch(/^RUN /m);
});
