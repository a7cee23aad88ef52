import { Win32, WindowsError } from '../errors.js';

/** `root` is `C:`, `\\server\share` or `\\?\Volume{…}`. */
interface Parts {
  root: string;
  names: string[];
}

const ROOT = /^(?:[A-Za-z]:(?=\\)|\\\\\?\\Volume\{[^}\\]+\}|\\\\(?![?.]\\)[^\\]+\\[^\\]+)(?=\\|$)/i;
/** Past this, some calls need the `\\?\` form. */
const SHORT_PATH = 247;
/** Names that Win32 would rewrite in a path without `\\?\`. */
const FRAGILE_NAME = /[. ]$|^(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)/i;

/** Drops `\\?\`, or the kernel's `\??\`, from a drive or a share. A volume has no other spelling. */
function withoutPrefix(path: string): string {
  return path
    .replace(/^\\\?\?\\/, '\\\\?\\')
    .replace(/^\\\\\?\\UNC\\/i, '\\\\')
    .replace(/^\\\\\?\\([A-Za-z]:)(?:\\|$)/, '$1\\');
}

function split(path: string): Parts | undefined {
  const plain = withoutPrefix(path.replaceAll('/', '\\'));
  const root = ROOT.exec(plain)?.[0];
  if (root === undefined) return undefined;
  const names: string[] = [];
  for (const name of plain.slice(root.length).split('\\')) {
    if (name === '..') names.pop();
    else if (name !== '' && name !== '.') names.push(name);
  }
  return { root, names };
}

function parse(path: string): Parts {
  // A C string ends at a NUL, a colon names a stream, and a wildcard could match another file.
  const parts = path.includes('\0') ? undefined : split(path);
  if (parts && !parts.names.some((name) => /[:*?"<>|]/.test(name))) return parts;
  const text = 'it is not a full path on a drive, a share or a volume, or has a character that Windows forbids';
  throw new WindowsError({ operation: `Using ${JSON.stringify(path)}`, code: Win32.invalidName, text });
}

function join({ root, names }: Parts): string {
  return `${root}\\${names.join('\\')}`;
}

/** The `\\?\` form, which has no limit of 260 characters. Only a root ends in a backslash, and it must. */
export function extendedPath(path: string): string {
  const plain = join(parse(path));
  if (plain.startsWith('\\\\?\\')) return plain;
  return plain.startsWith('\\\\') ? `\\\\?\\UNC\\${plain.slice(2)}` : `\\\\?\\${plain}`;
}

/** For a path that Windows stores and shows to others: as people write it, wherever that means the same. */
export function plainestPath(path: string): string {
  const parts = parse(path);
  const plain = join(parts);
  return plain.length > SHORT_PATH || parts.names.some((name) => FRAGILE_NAME.test(name)) ? extendedPath(path) : plain;
}

export function withFinalBackslash(path: string): string {
  return path.endsWith('\\') ? path : `${path}\\`;
}

/** What a link holds, in the spelling of `Entry.target`. A target of any other kind, such as a device, is kept. */
export function linkTarget(link: string, stored: string, relative: boolean): string {
  let target = stored;
  if (relative) {
    const { root, names } = parse(link);
    target = stored.startsWith('\\') ? `${root}${stored}` : [root, ...names.slice(0, -1), stored].join('\\');
  }
  const parts = split(target);
  if (!parts) return withoutPrefix(target);
  const isShareRoot = parts.names.length === 0 && /^\\\\[^?]/.test(parts.root);
  return isShareRoot ? parts.root : join(parts);
}
