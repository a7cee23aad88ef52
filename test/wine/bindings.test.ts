import { beforeAll, describe, expect, inject, test } from 'vitest';
import { checks } from './checks/index.js';
import { addProgram, NODE, runInWine } from './wine.js';

const prefix = inject('winePrefix')!;

describe.skipIf(!prefix)('under node.exe, with the koffi binary that ships', () => {
  let probe: string;

  beforeAll(async () => {
    probe = await addProgram(prefix, 'probe');
  });

  test.each(Object.keys(checks))('%s', async (name) => {
    expect(await runInWine(prefix, NODE, probe, name)).toEqual({ code: 0, output: `passed on win32: ${name}\n` });
  });
});
