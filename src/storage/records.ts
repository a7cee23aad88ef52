import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import type { z } from 'zod';
import { FilesystemApi, isAbsent } from '../host/filesystem/index.js';
import type { Machine } from '../machine/machine.js';
import { digest } from '../util/digest.js';
import { messageOf } from '../util/errors.js';
import { KeyedLock } from '../util/keyed-lock.js';
import type { Log } from '../util/log.js';
import { joinPath } from '../util/windows-path.js';
import { prepareOwnFolder } from './own-folder.js';

const VERSION = 1;
const RECORD_FILE = /^[a-z]+-[0-9a-f]{32}\.json(\.tmp)?$/;

export function recordsFolder(kubeletDir: string): string {
  return joinPath(kubeletDir, 'plugins', 'wincsi');
}

/** Small files that hold only what the host cannot tell. They hold no secret, and losing them loses no data. */
export class RecordFolder {
  readonly path: string;
  readonly #machine: Machine;
  readonly #filesystem: FilesystemApi;
  readonly #log: Log;
  readonly #writes = new KeyedLock();
  #secured = false;
  #found = new Map<string, unknown>();
  #damaged: string[] = [];

  constructor(machine: Machine, kubeletDir: string, log: Log) {
    this.path = recordsFolder(kubeletDir);
    this.#machine = machine;
    this.#filesystem = new FilesystemApi(machine.files);
    this.#log = log;
  }

  /** Reads every record, and changes nothing. One that is damaged or from a newer version counts as lost. */
  async load(): Promise<void> {
    if ((await this.#filesystem.inspect(this.path)).kind !== 'directory') return;
    const names = (await this.#filesystem.list(this.path)).filter((name) => RECORD_FILE.test(name));
    await pLimit(8).map(names, async (name) => {
      const content = name.endsWith('.tmp') ? undefined : await this.#read(name);
      if (content?.version === VERSION) this.#found.set(name, content);
      else if (typeof content?.version === 'number')
        this.#log.warn({ record: name }, 'Ignoring a record from another version of wincsi.');
      else this.#damaged.push(name);
    });
  }

  /** Hands over the loaded records of one kind. */
  table<T extends object>(kind: string, schema: z.ZodType<T>, keyOf: (record: T) => string): RecordTable<T> {
    const records: T[] = [];
    for (const [name, content] of this.#found) {
      if (!name.startsWith(`${kind}-`)) continue;
      this.#found.delete(name);
      const parsed = schema.safeParse(content);
      if (parsed.success && name === fileName(kind, keyOf(parsed.data))) records.push(parsed.data);
      else this.#damaged.push(name);
    }
    return new RecordTable(this, kind, keyOf, records, this.#log);
  }

  async secure(): Promise<void> {
    await prepareOwnFolder(this.#machine, this.path);
    this.#secured = true;
  }

  async removeDamaged(): Promise<void> {
    for (const name of this.#damaged.splice(0)) {
      this.#log.warn({ record: name }, 'Removing a damaged record. The node itself says what is mounted.');
      await this.remove(name);
    }
  }

  write(name: string, record: object): Promise<void> {
    const path = joinPath(this.path, name);
    const content = `${JSON.stringify({ version: VERSION, ...record })}\n`;
    return this.#writes.run(name, async () => {
      if (!this.#secured || (await this.#filesystem.inspect(this.path)).kind !== 'directory') await this.secure();
      await this.#machine.files.writeFile(path, content);
    });
  }

  remove(name: string): Promise<void> {
    return this.#writes.run(name, async () => {
      if ((await this.#filesystem.inspect(this.path)).kind === 'directory')
        await this.#filesystem.remove(joinPath(this.path, name));
    });
  }

  async #read(name: string): Promise<{ version?: unknown } | undefined> {
    try {
      return (
        (JSON.parse((await this.#machine.files.readFile(joinPath(this.path, name))).toString()) as object | null) ??
        undefined
      );
    } catch (error) {
      if (!(error instanceof SyntaxError) && !isAbsent(error)) this.#log.warn({ record: name }, messageOf(error));
      return undefined;
    }
  }
}

function fileName(kind: string, key: string): string {
  return `${kind}-${digest(key)}.json`;
}

/** The records of one kind, in memory and on disk. */
export class RecordTable<T extends object> {
  readonly #records: Map<string, T>;
  readonly #unsaved = new Set<string>();

  constructor(
    private readonly folder: RecordFolder,
    private readonly kind: string,
    private readonly keyOf: (record: T) => string,
    records: T[],
    private readonly log: Log,
  ) {
    this.#records = new Map(records.map((record) => [keyOf(record), record]));
  }

  get(key: string): T | undefined {
    return this.#records.get(key);
  }

  all(): T[] {
    return [...this.#records.values()];
  }

  /** In memory only, for what the host can tell again. */
  hold(record: T): void {
    this.#records.set(this.keyOf(record), record);
    this.#unsaved.add(this.keyOf(record));
  }

  /** For what must be on disk before the next step. If it fails, that step is not taken, so memory stays as it was too. */
  async put(record: T): Promise<void> {
    const key = this.keyOf(record);
    const before = this.#records.get(key);
    try {
      await this.#save(record);
    } catch (error) {
      if (before) this.hold(before);
      else this.#drop(key);
      throw error;
    }
  }

  /** For steps that must work on a full disk too. */
  async tryPut(record: T): Promise<void> {
    await this.#save(record).catch((error: unknown) =>
      this.log.warn({ record: this.kind }, `Cannot write a record: ${messageOf(error)}`),
    );
  }

  async delete(key: string): Promise<void> {
    await this.folder.remove(fileName(this.kind, key));
    this.#drop(key);
  }

  async #save(record: T): Promise<void> {
    const key = this.keyOf(record);
    if (!this.#unsaved.has(key) && sameOnDisk(this.#records.get(key) ?? {}, record)) return;
    this.hold(record);
    await this.folder.write(fileName(this.kind, key), record);
    this.#unsaved.delete(key);
  }

  #drop(key: string): void {
    this.#records.delete(key);
    this.#unsaved.delete(key);
  }
}

/** A record that has been read back has its keys in another order, and lacks the undefined ones. */
function sameOnDisk(a: object, b: object): boolean {
  return isDeepStrictEqual(JSON.parse(JSON.stringify(a)), JSON.parse(JSON.stringify(b)));
}
