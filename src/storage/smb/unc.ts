/** In lower case, since it is also the key for all that Windows keeps by server name. */
export function serverOf(path: string): string {
  return (path.split('\\')[2] ?? '').toLowerCase();
}

export function shareOf(path: string): string {
  return path.split('\\')[3] ?? '';
}

/** `\\server\share`. */
export function rootOf(path: string): string {
  return path.split('\\').slice(0, 4).join('\\');
}

export function foldersOf(path: string): string[] {
  return path.split('\\').slice(4);
}

/** Each path at which a mapping would cover this one, from the share's root down. */
export function pathsAbove(path: string): string[] {
  const folders = foldersOf(path);
  return [rootOf(path), ...folders.map((_, index) => [rootOf(path), ...folders.slice(0, index + 1)].join('\\'))];
}
