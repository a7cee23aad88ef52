import { Failure } from '../failure.js';

const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

/** PowerShell's wildcards: `*`, `?`, `[a-z]`, and the backtick that escapes them. */
export function wildcardPattern(pattern: string): RegExp {
  const source = pattern.replace(/`(.)|\[([^\]]+)\]|./gs, (token, escaped?: string, set?: string) => {
    if (set !== undefined) return `[${literal(set)}]`;
    if (escaped !== undefined) return literal(escaped);
    return { '*': '.*', '?': '.', '[': '(' }[token] ?? literal(token);
  });
  try {
    return new RegExp(`^${source}$`, 'is');
  } catch {
    // An unclosed bracket, or a range that runs backwards.
    throw new Failure(undefined, { id: 'WildcardPattern_Invalid', text: 'Das Platzhaltermuster ist ungültig' });
  }
}
