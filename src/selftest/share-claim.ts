import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { csiSocketPath, isAnswered } from '../csi/index.js';
import { createHost, type Host } from '../host/index.js';
import { WindowsError } from '../machine/errors.js';
import type { Machine } from '../machine/machine.js';
import { KubeletFolder } from '../node/kubelet-folder.js';
import { serverOf } from '../storage/smb/unc.js';
import { isUncPath, isWithin, joinPath, samePath } from '../util/windows-path.js';
import { demand, Skip } from './check.js';

/** Windows does not tell whose a mapping is. After this long, one at the same path may well be somebody else's. */
const TRUST_MS = 15 * 60_000;

const noteShape = z.object({
  mapping: z.string(),
  /** When Windows confirmed the mapping. Absent while that is not known. */
  madeAt: z.number().optional(),
  file: z.string().regex(/\\wincsi-selftest-[0-9a-f-]{36}\.txt$/),
});
type Note = z.infer<typeof noteShape>;

function byHand(mapping: string): string {
  return `Once nothing uses it, run: Remove-SmbGlobalMapping -RemotePath '${mapping.replace(/['‘’]/g, '$&$&')}'`;
}

/** The one mapping and the one file that a run may make. A note in the self-test's folder outlives a crash. */
export class ShareClaim {
  readonly fileName = `wincsi-selftest-${randomUUID()}.txt`;
  readonly #host: Host;
  #path: string | undefined;
  #note: Note | undefined;

  /** `kubeletDir` is the node's real one, which is only read. */
  constructor(
    private readonly machine: Machine,
    readonly noteFile: string,
    private readonly kubeletDir: string,
  ) {
    this.#host = createHost(machine);
  }

  /** Allows `path` to be mapped, or skips: a mapping is open to the whole node, and a server takes one account. */
  async reserve(path: string, rivalDrivers: readonly string[]): Promise<void> {
    const server = serverOf(path);
    const other = (await this.#host.smb.list()).find(({ remotePath }) => serverOf(remotePath) === server);
    if (other) throw new Skip(`This node has a mapping to ${server} already (${other.remotePath}). Use another node.`);
    const link = await this.#volumeLink((target) => serverOf(target) === server);
    if (link) throw new Skip(`The volume at ${link} uses ${server}, and could need it at any time. Use another node.`);
    for (const driver of rivalDrivers) {
      if (!(await isAnswered(this.machine, csiSocketPath(this.kubeletDir, driver)))) continue;
      throw new Skip(
        `${driver} is served on this node, and could give the test's mapping to a pod. Use a node without that driver.`,
      );
    }
    this.#path = path;
  }

  async map<T>(mapping: string, make: () => Promise<T>): Promise<T> {
    demand(this.#path && isWithin(mapping, this.#path), `The self-test has no leave to map ${mapping}.`);
    const note = { mapping, file: joinPath(this.#path, this.fileName) };
    await this.#write(note);
    const result = await make().catch(async (error: unknown) => {
      // When PowerShell itself failed, the mapping may have been made.
      if (error instanceof WindowsError) await this.#forget();
      throw error;
    });
    await this.#write({ ...note, madeAt: Date.now() });
    return result;
  }

  async proveRemovable(mapping: string): Promise<void> {
    const doubt = await this.#doubtAbout(mapping);
    demand(doubt === undefined, `The mapping ${mapping} stays, because ${doubt ?? ''}.`);
  }

  /** Takes back what the note tells of, with `unmap` for the mapping. Returns a sentence on what has to stay. */
  async settle(unmap: (mapping: string) => Promise<void>): Promise<string | undefined> {
    const { filesystem, smb } = this.#host;
    const note = (this.#note ??= await this.#read());
    if (!note) return undefined;
    const { mapping, file } = note;
    const left: string[] = [];
    // With no mapping, a look at the share would log on as the node itself.
    if ((await smb.list()).some(({ remotePath }) => samePath(remotePath, mapping))) {
      try {
        for (const path of [file, `${file}.tmp`]) await filesystem.remove(path);
      } catch {
        left.push(`The share did not let ${file} be removed: delete it if it is there.`);
      }
      const doubt = await this.#doubtAbout(mapping);
      if (doubt === undefined) await unmap(mapping);
      else left.push(`The mapping ${mapping} stays, because ${doubt}. ${byHand(mapping)}`);
    } else if (note.madeAt !== undefined && !file.endsWith(this.fileName)) {
      left.push(`An earlier run's mapping is gone, so ${file} cannot be reached: delete it if it is there.`);
    }
    await this.#forget();
    return left.join(' ') || undefined;
  }

  async #doubtAbout(mapping: string): Promise<string | undefined> {
    const note = this.#note;
    if (note?.madeAt === undefined || !samePath(note.mapping, mapping)) return 'the self-test may not have made it';
    if (Math.abs(Date.now() - note.madeAt) > TRUST_MS) return 'someone may have made it anew since that run';
    const link = await this.#volumeLink((target) => isWithin(mapping, target));
    return link && `the volume at ${link} has come to use it`;
  }

  async #volumeLink(matches: (target: string) => boolean): Promise<string | undefined> {
    const kubelet = new KubeletFolder(this.machine.files, this.kubeletDir);
    const links = await kubelet.linksAmong([...(await kubelet.stagingPaths()), ...(await kubelet.targetPaths())]);
    return links.find(({ entry: { target = '' } }) => isUncPath(target) && matches(target))?.path;
  }

  async #read(): Promise<Note | undefined> {
    if ((await this.machine.files.inspect(this.noteFile)).kind !== 'file') return undefined;
    const text = (await this.machine.files.readFile(this.noteFile)).toString();
    try {
      return noteShape.parse(JSON.parse(text));
    } catch {
      // A note that cannot be understood proves nothing to be ours.
      return undefined;
    }
  }

  async #write(note: Note): Promise<void> {
    this.#note = note;
    await this.machine.files.writeFile(this.noteFile, JSON.stringify(note));
  }

  async #forget(): Promise<void> {
    this.#note = undefined;
    await this.#host.filesystem.remove(this.noteFile);
  }
}
