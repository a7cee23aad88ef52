/*
 * What assets/stand-ins.ps1 and the simulator say to each other, a line at a time, with text in base64.
 *
 *   `define <cmdlet>`                         its source
 *   `invoke <cmdlet> <name>:<value>[:…] …`    `found|<class> <handle> <name>:<kind>[:<value>…] …|…`
 *                                             or `failed|<id>|<category>|<text>|<Win32 error>`
 */
import type { WindowsError } from '../../machine/errors.js';
import type { Value } from '../../machine/machine.js';
import { codeInErrorId, fromBase64, toBase64 } from '../../machine/powershell/protocol.js';
import type { BoundParameters, BoundValue, CimObject } from '../steps.js';

const UINT64_PROPERTIES = /^(Size|SizeRemaining|AllocatedSize|LargestFreeExtent|Offset|FileSize)$/;

/** Objects stay here. PowerShell gets a copy, and names the original by its place in `objects`. */
export function decodeParameters(fields: string[], objects: readonly CimObject[]): BoundParameters {
  const parameters: BoundParameters = {};
  for (const field of fields) {
    const [name = '', ...tokens] = field.split(':');
    const values = tokens.map((token) => decodeValue(token, objects));
    parameters[name] = (values.length === 1 ? values[0] : values) as BoundValue;
  }
  return parameters;
}

function decodeValue(token: string, objects: readonly CimObject[]): BoundValue {
  const text = token.slice(1);
  switch (token[0]) {
    case 'b':
      return text === 'True';
    case 'n':
      return Number(text);
    case 'o':
      return objects[Number(text)] ?? null;
    case 'c': {
      const [user = '', password = ''] = fromBase64(text).split('\0');
      return { user, password };
    }
    default:
      return fromBase64(text);
  }
}

export function encodeObjects(found: readonly CimObject[], firstHandle: number): string {
  const records = found.map(({ className, properties }, index) => {
    const fields = Object.entries(properties).map(([name, value]) => [name, ...encodeValue(name, value)].join(':'));
    return [className, firstHandle + index, ...fields].join(' ');
  });
  return ['found', ...records].join('|');
}

function encodeValue(name: string, value: Value): string[] {
  if (value === null) return ['null'];
  if (typeof value === 'boolean') return ['flag', String(value)];
  if (typeof value === 'number') return ['uint32', String(value)];
  if (typeof value === 'string') return UINT64_PROPERTIES.test(name) ? ['uint64', value] : ['text', toBase64(value)];
  if (typeof value[0] === 'number') return ['numbers', ...value.map(String)];
  return ['texts', ...value.map((one) => toBase64(String(one)))];
}

/** The parts from which PowerShell, and then the pool, will make the same error again. */
export function encodeFailure({ operation, code, id = '', category = 'NotSpecified', message }: WindowsError): string {
  const text = message.replace(`${operation} failed: `, '').replace(/ \([^()]*\)\.$/, '');
  const win32 = code !== undefined && codeInErrorId(id) === undefined ? String(code | 0) : '';
  return ['failed', ...[id.replace(`,${operation}`, ''), category, text, win32].map(toBase64)].join('|');
}
