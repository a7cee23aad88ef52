import { sameName } from '../state/names.js';
import { isCimObject, type Scalar } from './call.js';
import type { Parameter } from './signatures.js';

const INTEGER_RANGES: Record<string, [number, number] | undefined> = {
  UInt16: [0, 2 ** 16 - 1],
  Int32: [-(2 ** 31), 2 ** 31 - 1],
  UInt32: [0, 2 ** 32 - 1],
  UInt64: [0, Number.MAX_SAFE_INTEGER],
};

/** The enumerations whose raw values do not count up from 0. */
const RAW_VALUES: Record<string, number[] | undefined> = {
  Access: [0, 2, 3],
  MbrType: [1, 4, 5, 6, 7, 12],
};

/** The value as PowerShell would bind it to one element of this parameter, or undefined if it would not. */
export function convert(value: unknown, { type: declared, values }: Parameter): Scalar | undefined {
  const type = declared.replace('[]', '');
  if (type === 'CimInstance' || type === 'ServiceController') return isCimObject(value) ? value : undefined;
  if (type === 'PSCredential') {
    const { user, password } = (value ?? {}) as Record<string, unknown>;
    return typeof user === 'string' && user !== '' && typeof password === 'string' ? { user, password } : undefined;
  }
  if (typeof value === 'boolean') return type === 'Boolean' || type === 'SwitchParameter' ? value : undefined;
  if (typeof value !== 'string' && typeof value !== 'number') return undefined;
  const text = String(value);
  if (values) {
    if (typeof value === 'string' || type === 'String') return values.find((name) => sameName(name, text));
    return values[RAW_VALUES[type]?.indexOf(value) ?? value];
  }
  if (type === 'Boolean') return typeof value === 'number' ? value !== 0 : undefined;
  if (type === 'Char') return text.length === 1 ? text : undefined;
  if (type === 'String') return text;
  const range = INTEGER_RANGES[type];
  const number = Number(text);
  return range && /^-?\d+$/.test(text) && number >= range[0] && number <= range[1] ? number : undefined;
}
