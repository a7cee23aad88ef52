import { readFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { expect, test } from 'vitest';
import { createDriver } from '../../src/cli/drivers.js';
import { DRIVER_KINDS } from '../../src/drivers/kinds.js';
import { contextOf, sampleNode } from '../csi/scene.js';

const PAGE = 'docs/drivers.md';

test("the manual lists each driver's attributes as they are declared (`npx vitest run drivers/docs -u` writes them)", async () => {
  const { context } = await contextOf((await sampleNode()).machine);
  let page = readFileSync(PAGE, 'utf8');
  for (const kind of DRIVER_KINDS) {
    const rows = createDriver(kind, context).attributes.map(({ name, meaning }) => `| \`${name}\` | ${meaning} |\n`);
    const table = new RegExp(`(<!-- attributes of ${kind} -->\\n\\n)(\\|.*\\n)*`);
    expect(page).toMatch(table);
    page = page.replace(table, (_, mark) => `${mark}| Attribute | Meaning |\n| --- | --- |\n${rows.join('')}`);
  }
  await expect(await format(page, { ...(await resolveConfig(PAGE)), filepath: PAGE })).toMatchFileSnapshot(
    `../../${PAGE}`,
  );
});
