import { win32 } from 'node:path';

/** The `\\?\` form of a path, which may be longer than 260 characters. */
export function extendedPath(path: string): string {
  return win32.toNamespacedPath(path);
}
