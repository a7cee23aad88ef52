import { constants } from 'node:os';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { bind } from '../../src/machine/native/koffi.js';
import { ThreadPool } from '../../src/machine/native/thread-pool.js';

const libc = (prototype: string) => ({ library: 'libc.so.6', prototype });
const access = libc('int access(str path, int mode)');
const read = libc('intptr_t read(int file, void *bytes, size_t length)');

describe.runIf(process.platform === 'linux')('threads for calls that block', () => {
  let pool: ThreadPool;

  afterEach(() => pool.close());

  test('each call has its own error number', async () => {
    pool = new ThreadPool();
    const paths = Array.from({ length: 100 }, (_, index) => (index % 2 ? '/dev/null/below' : '/no/such/path'));
    const outcomes = await Promise.all(paths.map((path) => pool.use((thread) => thread.call(access, path, 0))));
    const { ENOTDIR, ENOENT } = constants.errno;
    expect(outcomes).toEqual(paths.map((_, index) => ({ result: -1, error: index % 2 ? ENOTDIR : ENOENT })));
  });

  test('calls in turn share one thread, which survives a call that cannot be made', async () => {
    pool = new ThreadPool();
    await expect(pool.use((thread) => thread.call(libc('int no_such_function()')))).rejects.toThrow(/no_such_function/);
    expect(await pool.use((thread) => thread.call(access, '/', 0))).toMatchObject({ result: 0 });
    expect(pool.size).toBe(1);
  });

  test('twelve stuck calls hold up no other, and their threads end once idle', async () => {
    pool = new ThreadPool(10);
    const pipe = Buffer.alloc(8);
    bind(libc('int pipe(void *ends)'))(pipe);
    const ends = [pipe.readInt32LE(0), pipe.readInt32LE(4)];
    const bytes = Array.from({ length: 12 }, () => Buffer.alloc(1));
    const stuck = bytes.map((byte) => pool.use((thread) => thread.call(read, ends[0], byte, 1)));

    expect(await pool.use((thread) => thread.call(access, '/', 0))).toMatchObject({ result: 0 });

    bind(libc('intptr_t write(int file, str bytes, size_t length)'))(ends[1], 'x'.repeat(12), 12);
    await Promise.all(stuck);
    expect(Buffer.concat(bytes).toString()).toBe('x'.repeat(12));
    await vi.waitUntil(() => pool.size === 0, { timeout: 60_000 });
    for (const end of ends) bind(libc('int close(int file)'))(end);
  });
});
