#!/usr/bin/env node
import yargs from 'yargs';
import { hideBin } from 'yargs/helpers';
import { messageOf, Refusal } from '../util/errors.js';
import { packageVersion } from '../util/package.js';
import { loadSettings, settingOptions, suggestFlag } from './settings/index.js';

function usageError(message: string): Refusal {
  const unknown = /^Unknown arguments?: ([^,]+)/.exec(message)?.[1];
  return new Refusal(
    'invalid',
    `${message.replace(/\.$/, '')}.${unknown === undefined ? '' : suggestFlag(unknown)} See wincsi --help.`,
  );
}

// Each command's code is loaded only when it runs, which keeps the server small.
const parser = yargs(hideBin(process.argv))
  .scriptName('wincsi')
  .usage('$0 <command>\n\nA Kubernetes CSI node plugin for Windows.')
  .locale('en')
  .parserConfiguration({ 'camel-case-expansion': false, 'dot-notation': false })
  .command('serve', 'Serve the drivers, and register them with kubelet', settingOptions, async (flags) => {
    const settings = await loadSettings(flags, process.env);
    await (await import('./serve.js')).serve(settings);
  })
  .demandCommand(1, 'Name a command')
  .strict()
  .version(packageVersion())
  .fail((message, error: Error | undefined) => {
    throw error ?? usageError(message);
  });

try {
  await parser.parseAsync();
} catch (error) {
  process.stderr.write(`wincsi: ${messageOf(error)}\n`);
  process.exitCode = 1;
}
// A call on a dead server cannot be cancelled, and must not keep the process alive.
process.stdout.write('', () => process.exit());
