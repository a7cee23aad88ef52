import type { Options } from 'yargs';
import { DRIVER_KINDS, type DriverKind } from '../../drivers/kinds.js';
import { Refusal } from '../../util/errors.js';
import { BACKSLASH_ADVICE } from './config-file.js';
import { suggest } from './near-miss.js';
import { fromFallbacks, fromFile, fromFlags, fromVariables, show } from './sources.js';
import type { Environment, Given, Source } from './sources.js';
import { camelCase, DECLARATIONS, describeDefault, TABLE } from './table.js';
import type { Declaration, SettingName, Settings } from './table.js';

export type { HttpAddress } from './parsers.js';
export type { Settings } from './table.js';

/**
 * Give these to yargs with `.options(settingOptions).strict()`, and its result to `loadSettings`. Use neither `.env()`
 * nor `.config()`, and set the parser's `camel-case-expansion` to false, or an unknown flag is named twice.
 * They have no defaults, which would hide a variable or the file. A boolean has no type: yargs would read a typo as false.
 */
export const settingOptions = Object.fromEntries(
  DECLARATIONS.map(([name, declaration]): [SettingName, Options] => [
    name,
    {
      describe: declaration.description,
      group: 'Settings (also as WINCSI_ variables, or in the config file):',
      type: declaration.parser.type === 'boolean' ? undefined : 'string',
      defaultDescription: describeDefault(declaration) || undefined,
    },
  ]),
) as Record<SettingName, Options>;

/** " Did you mean --…?" for an unknown flag that is close to a setting, or nothing. */
export function suggestFlag(flag: string): string {
  return suggest(
    flag,
    DECLARATIONS.map(([name]) => `--${name}`),
  );
}

function isScalar(value: unknown): value is string | number | boolean {
  return ['string', 'number', 'boolean'].includes(typeof value);
}

function parse<T>({ parser, unsetBy }: Declaration<T>, { value, origin }: Given): T | undefined {
  const refusal = (fault: string): Refusal => new Refusal('invalid', `${origin} ${fault}`);
  const isList = parser.type === 'list';
  const items: unknown[] = isList && Array.isArray(value) ? value : [value];
  if (!items.every(isScalar)) throw refusal(`must be ${parser.expected}, and not a nested list or map.`);
  const text = items.join(',').trim();
  if (unsetBy?.test(text)) return undefined;
  if (text.includes('\uFFFD')) throw refusal('holds a character in an unknown encoding. Save it as UTF-8.');
  // YAML reads `\v`, `\N`, `\_`, `\L` and `\P` in a quoted Windows path as such characters.
  if (!isList && /[\p{Cc}\u00A0\u2028\u2029]/u.test(text)) {
    throw refusal(`holds a control character: "${show(text)}". ${BACKSLASH_ADVICE}`);
  }
  const parsed = parser.parse(text);
  if (parsed === undefined) throw refusal(`is ${text ? `"${show(text)}"` : 'empty'}, but must be ${parser.expected}.`);
  return parsed;
}

/** The first source that has a setting decides. The others are checked too, so that no mistake lies in wait. */
function choose<T>(name: SettingName, declaration: Declaration<T>, sources: Source[], last?: Source): T | undefined {
  const given = sources.flatMap((source) => source.get(name) ?? []);
  if (given.length > 0) return given.map((each) => parse(declaration, each))[0];
  const usual = last?.get(name) ?? { value: declaration.default, origin: `The default of ${name}` };
  return usual.value === undefined ? undefined : parse(declaration, usual);
}

function checkTogether({ powershell, simulate, driverNames }: Settings): void {
  if (powershell !== undefined && simulate === undefined) {
    throw new Refusal('invalid', 'The setting powershell needs simulate: a real node uses Windows PowerShell.');
  }
  for (const kind of DRIVER_KINDS) {
    // Each name is a folder's too, so case does not tell two apart.
    const first = DRIVER_KINDS.find((other) => driverNames[other].toLowerCase() === driverNames[kind].toLowerCase());
    if (first !== undefined && first !== kind) {
      const both = `${first}-driver-name and ${kind}-driver-name`;
      throw new Refusal('invalid', `The settings ${both} are both "${driverNames[kind]}", but must differ.`);
    }
  }
}

/** A flag comes before a variable, and that before the file. Fails with a Refusal of one line. */
export async function loadSettings(flags: Record<string, unknown>, env: Environment): Promise<Settings> {
  const sources = [fromFlags(flags), fromVariables(env)];
  const config = choose('config', TABLE.config, sources);
  if (config !== undefined) sources.push(await fromFile(config));

  const fallbacks = fromFallbacks(env);
  const values: Record<string, unknown> = {};
  const driverNames: Partial<Record<DriverKind, unknown>> = {};
  for (const [name, declaration] of DECLARATIONS) {
    const value = choose(name, declaration, sources, fallbacks);
    const kind = DRIVER_KINDS.find((each) => name === `${each}-driver-name`);
    if (kind) driverNames[kind] = value;
    else values[camelCase(name)] = value;
  }
  const settings = { ...values, driverNames } as Settings;
  checkTogether(settings);
  return settings;
}
