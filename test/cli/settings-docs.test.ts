import { readFileSync } from 'node:fs';
import { format, resolveConfig } from 'prettier';
import { expect, test } from 'vitest';
import { DECLARATIONS, describeDefault } from '../../src/cli/settings/table.js';

const PAGE = 'docs/settings.md';

test('the manual lists the settings as they are declared (`npx vitest run settings-docs -u` writes them)', async () => {
  const code = (text: string) => `\`${text}\``;
  const rows = DECLARATIONS.map(([name, declaration]) => [
    code(name),
    declaration.parser.type,
    describeDefault(declaration, code),
    declaration.description.replace(/[*\\]/g, '\\$&'),
  ]);
  const table = [['Setting', 'Type', 'Default', 'Meaning'], Array(4).fill('---'), ...rows]
    .map((cells) => `| ${cells.join(' | ')} |\n`)
    .join('');
  const [before] = readFileSync(PAGE, 'utf8').split('## All settings');
  const page = await format(`${before}## All settings\n\n${table}`, { ...(await resolveConfig(PAGE)), filepath: PAGE });
  await expect(page).toMatchFileSnapshot(`../../${PAGE}`);
});
