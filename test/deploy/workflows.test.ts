import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../../scripts/build.mjs';
import { toolOrSkip } from '../support/tools.js';
import { read, run } from './chart.js';

const folder = join(ROOT, '.github/workflows');
const workflows = readdirSync(folder).map((file) => join(folder, file));

test.skipIf(!toolOrSkip('workflow', 'actionlint'))('the workflows pass actionlint', async () => {
  expect(await run('actionlint', workflows).catch(({ stdout, message }) => stdout || message)).toBe('');
});

test('the tests that the Windows job names exist', () => {
  const paths = read(folder, 'ci.yaml').match(/\btest\/[\w./-]+/g)!;
  expect(paths.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);
});
