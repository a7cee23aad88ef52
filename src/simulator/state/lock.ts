import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';

/** A lock file holds its owner's process id a moment after it is made. */
const UNSIGNED_MS = 1000;

export function errnoOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errnoOf(error) === 'EPERM';
  }
}

function isAbandoned(file: string, longestMs: number): boolean {
  try {
    const age = Date.now() - statSync(file).mtimeMs;
    const pid = Number(readFileSync(file, 'utf8'));
    const abandoned = pid > 0 ? age > longestMs || !isAlive(pid) : age > UNSIGNED_MS;
    // The holder may have let go and ended since the first read, and the lock be another's by now.
    return abandoned && Number(readFileSync(file, 'utf8')) === pid;
  } catch (error) {
    if (errnoOf(error) === 'ENOENT') return false;
    throw error;
  }
}

/** Takes a lock between processes, and gives the way to release it. A dead or overdue holder loses it. */
export function tryLock(file: string, longestMs: number): (() => void) | undefined {
  const release = (): void => rmSync(file, { force: true });
  for (;;) {
    try {
      writeFileSync(file, String(process.pid), { flag: 'wx' });
      return release;
    } catch (error) {
      if (errnoOf(error) !== 'EEXIST') throw error;
      if (!isAbandoned(file, longestMs)) return undefined;
      release();
    }
  }
}

/** Blocks the thread while it waits, which is short, because `work` cannot await. */
export function withLock<T>(file: string, work: () => T): T {
  let release;
  while (!(release = tryLock(file, 10_000))) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
  try {
    return work();
  } finally {
    release();
  }
}
