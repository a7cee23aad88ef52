import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { messageOf } from '../../util/errors.js';
import { WindowsError } from '../errors.js';
import type { Cancellable, MachineObserver } from '../machine.js';
import type { WindowsFiles } from './files.js';

export interface DiskpartOptions {
  /** A full path, so that nothing on PATH can stand in for it. */
  executable: string;
  /** Each script gets a closed folder of its own in here. */
  temporaryFolder: string;
  files: Pick<WindowsFiles, 'makeClosedDirectory' | 'writeFile' | 'remove'>;
  observer?: MachineObserver | undefined;
  /** A run that hangs would hold up every later one. */
  timeoutMs?: number;
}

const operation = 'diskpart';
const TIMEOUT_MS = 10 * 60_000;
const KEPT_OUTPUT = 2000;

function scriptText(script: readonly string[]): string {
  // diskpart documents no other encoding and no escapes, and does not allow empty lines.
  const bad = script.findIndex((line) => !/^[ -~]+$/.test(line) || line.trim() === '');
  if (bad >= 0)
    throw new WindowsError({ operation, text: `line ${bad + 1} of its script is empty or not plain ASCII` });
  return script.map((line) => `${line}\r\n`).join('');
}

/** The last paragraph gives the reason, for people only: it is translated, and in a code page that we do not know. */
function lastWords(output: string): string {
  const paragraph =
    output
      .trim()
      .split(/\n\s*\n/)
      .at(-1) ?? '';
  return paragraph
    .replace(/\s+/g, ' ')
    .replace(/[^ -~]/g, '?')
    .slice(-300);
}

export class Diskpart {
  readonly #options: DiskpartOptions;
  readonly #inTurn = pLimit(1);

  constructor(options: DiskpartOptions) {
    this.#options = options;
  }

  /** The signal ends the wait for a turn. A script that has begun is left to finish, or it could leave half a disk. */
  async run(script: readonly string[], { signal }: Cancellable = {}): Promise<void> {
    const text = scriptText(script);
    signal?.throwIfAborted();
    await new Promise<void>((resolve, reject) => {
      const giveUp = (): void => reject(signal?.reason as Error);
      signal?.addEventListener('abort', giveUp, { once: true });
      this.#inTurn(async () => {
        signal?.removeEventListener('abort', giveUp);
        if (!signal?.aborted) await this.#observed(text);
      }).then(resolve, reject);
    });
  }

  async #observed(text: string): Promise<void> {
    const started = performance.now();
    let succeeded = false;
    try {
      await this.#fromFile(text);
      succeeded = true;
    } finally {
      this.#options.observer?.ran?.([operation], (performance.now() - started) / 1000, succeeded);
    }
  }

  async #fromFile(text: string): Promise<void> {
    const { files, temporaryFolder } = this.#options;
    const folder = join(temporaryFolder, `wincsi-${randomUUID()}`);
    const file = join(folder, 'diskpart.txt');
    try {
      await files.makeClosedDirectory(folder);
      await files.writeFile(file, text);
    } catch (error) {
      await files.remove(folder).catch(() => undefined);
      // Without its number, which a caller would take for an exit code.
      throw new WindowsError({ operation, text: messageOf(error) });
    }
    try {
      await this.#execute(file);
    } finally {
      // A script holds no secret, so one that stays behind is no reason to fail.
      for (const path of [file, folder]) await files.remove(path).catch(() => undefined);
    }
  }

  async #execute(file: string): Promise<void> {
    const { executable, timeoutMs = TIMEOUT_MS } = this.#options;
    let output = '';
    let code: number | null;
    let timer: NodeJS.Timeout | undefined;
    try {
      const child = spawn(executable, ['/s', file], { stdio: ['ignore', 'pipe', 'ignore'], windowsHide: true });
      child.stdout.on('data', (bytes: Buffer) => (output = (output + bytes.toString('latin1')).slice(-KEPT_OUTPUT)));
      timer = setTimeout(() => child.kill('SIGKILL'), timeoutMs);
      [code] = (await once(child, 'close')) as [number | null];
    } catch (error) {
      throw new WindowsError({ operation, text: `it could not be started: ${messageOf(error)}` });
    } finally {
      clearTimeout(timer);
    }
    if (code === null)
      throw new WindowsError({ operation, text: `it was ended, or did not finish in ${timeoutMs / 1000} s` });
    // It can exit with an HRESULT.
    if (code !== 0) throw new WindowsError({ operation, code: code >>> 0, text: lastWords(output) });
  }
}
