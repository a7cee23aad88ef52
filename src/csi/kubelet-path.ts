import { Refusal } from '../util/errors.js';
import { normalizeLocalPath } from '../util/windows-path.js';

const LONGEST_PATH = 2048;
const LONGEST_NAME = 255;

/** Names that Windows would refuse, or would take for something other than what they seem to be. */
const BAD_NAMES: [RegExp, string][] = [
  [/^\.\.?$/, 'must not hold the names "." or ".."'],
  [/[. ]$/, 'has a name that ends in a dot or a space'],
  [/:/, 'has a colon in a name, which would mean an alternate data stream'],
  [/[*?<>"|]/, 'holds a wildcard or another character that Windows forbids (* ? < > " |)'],
  [/^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)/i, 'holds a name that Windows keeps for a device'],
  [/^[^.]{1,6}~\d+(\.[^.]{1,3})?$/, 'holds a short (8.3) name, which could stand for another folder'],
];

/** Places below kubelet's folder where no volume belongs. */
const BAD_PLACES: [RegExp, string][] = [
  [/^(pods|plugins|plugins\\kubernetes\.io)$/i, "is one of kubelet's own folders"],
  [/^(plugins_registry(\\|$)|plugins\\(?!kubernetes\.io\\))/i, "lies among the plugins' sockets and records"],
  [/^pods\\[^\\]+\\volumes\\[^\\]+\\[^\\]+\\mount\\/i, 'lies inside a volume'],
  [/^plugins\\kubernetes\.io\\csi\\[^\\]+\\[^\\]+\\globalmount\\/i, 'lies inside a volume'],
];

/** Both ways, because the Kelvin sign lowers to `k` and `ß` raises to `SS`, and NTFS does neither. */
function sameText(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase() && a.toUpperCase() === b.toUpperCase();
}

/** What follows kubelet's folder in a normalised path, or undefined if it is not strictly inside. */
export function belowKubelet(kubeletDir: string, path: string): string | undefined {
  const prefix = normalizeLocalPath(kubeletDir).replace(/\\?$/, '\\');
  const inside = path.length > prefix.length && sameText(path.slice(0, prefix.length), prefix);
  return inside ? path.slice(prefix.length) : undefined;
}

/** Checks the path in a request's field by its text alone, and returns it normalised. */
export function checkPath(kubeletDir: string, field: string, sent: string): string {
  if (sent === '') throw new Refusal('invalid', `${field} is missing.`);
  if (sent.length > LONGEST_PATH) throw new Refusal('invalid', `${field} is over ${LONGEST_PATH} characters long.`);
  if (/\p{Cc}/u.test(sent)) throw new Refusal('invalid', `${field} holds a control character.`);

  const refusal = (fault: string): Refusal => new Refusal('invalid', `${field} ${fault}: ${sent}`);
  const path = normalizeLocalPath(sent);
  if (/^(\\\\[?.]|C:\\\?\?)\\/.test(path)) throw refusal('must not be a device path');
  const below = belowKubelet(kubeletDir, path);
  if (below === undefined) {
    throw refusal(`must lie inside kubelet's folder, ${kubeletDir} (set kubelet-dir if kubelet uses another)`);
  }
  for (const name of below.split('\\')) {
    if (name.length > LONGEST_NAME) throw refusal(`has a name of over ${LONGEST_NAME} characters`);
    for (const [pattern, fault] of BAD_NAMES) if (pattern.test(name)) throw refusal(fault);
  }
  for (const [pattern, fault] of BAD_PLACES) if (pattern.test(below)) throw refusal(fault);
  return path;
}

/** For stats and expand, where CSI's conformance suite takes a plain relative path for a volume that is not there. */
export function checkVolumePath(kubeletDir: string, sent: string): string {
  if (sent.length <= LONGEST_NAME && /^[\w-]+(\/[\w-]+)+$/.test(sent)) {
    throw new Refusal('not-found', `There is no volume at volume_path ${sent}, which is not a full path.`);
  }
  return checkPath(kubeletDir, 'volume_path', sent);
}
