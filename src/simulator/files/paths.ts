import { Win32 } from '../../machine/errors.js';
import { Failure } from '../failure.js';
import { volumePath } from '../state/disks.js';

export type Root =
  | { kind: 'drive'; letter: string }
  | { kind: 'share'; server: string; share: string }
  | { kind: 'volume'; guid: string };

export interface WindowsPath {
  root: Root;
  names: string[];
}

function checked(name: string): string {
  // eslint-disable-next-line no-control-regex -- Windows forbids exactly these
  if (/[<>:"|?*\x00-\x1f]/.test(name) || name.length > 255) throw new Failure(Win32.invalidName);
  return name;
}

/** Windows drops `.` and `..` as text, before it looks at any folder. */
export function descend(from: readonly string[], relative: string): string[] {
  const names = [...from];
  for (const name of relative.split(/[\\/]/)) {
    if (name === '..') names.pop();
    else if (name !== '' && name !== '.') names.push(checked(name));
  }
  return names;
}

export function parsePath(text: string): WindowsPath {
  const path = text.replaceAll('/', '\\').replace(/^\\\\\?\\UNC\\/i, '\\\\');
  const [, letter, onDrive = ''] = /^(?:\\\\\?\\)?([a-z]):(\\.*)?$/is.exec(path) ?? [];
  if (letter) return { root: { kind: 'drive', letter: letter.toUpperCase() }, names: descend([], onDrive) };
  const [, guid, onVolume = ''] = /^\\\\\?\\Volume\{([\w-]+)\}(\\.*)$/is.exec(path) ?? [];
  if (guid) return { root: { kind: 'volume', guid: guid.toLowerCase() }, names: descend([], onVolume) };
  const [, server, share, onShare = ''] = /^\\\\([^\\]+)\\([^\\]+)(\\.*)?$/s.exec(path) ?? [];
  if (!server || !share || /^\.+$/.test(server) || /^\.+$/.test(share)) throw new Failure(Win32.invalidName);
  return {
    root: { kind: 'share', server: checked(server).toLowerCase(), share: checked(share).toLowerCase() },
    names: descend([], onShare),
  };
}

export function formatPath({ root, names }: WindowsPath): string {
  if (root.kind === 'share') return [`\\\\${root.server}`, root.share, ...names].join('\\');
  return (root.kind === 'drive' ? `${root.letter}:\\` : volumePath(root.guid)) + names.join('\\');
}
