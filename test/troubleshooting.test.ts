import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';

test('each message that the troubleshooting page quotes is in the source', () => {
  const files = readdirSync('src', { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.ts'));
  const source = files.map((file) => readFileSync(join('src', file), 'utf8')).join('\n');
  const quoted = [...readFileSync('docs/troubleshooting.md', 'utf8').matchAll(/^\| `([^`]* [^`]*)`/gm)].map(
    ([, text]) => text!,
  );
  expect(quoted.length).toBeGreaterThan(20);
  expect(quoted.filter((text) => !source.includes(text))).toEqual([]);
});
