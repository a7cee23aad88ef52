import type { Host } from '../../host/index.js';
import type { Mapping } from '../../host/smb/index.js';
import { SERVER_2025_BUILD } from '../../host/system/index.js';
import { hasCode, WindowsError } from '../../machine/errors.js';
import { Refusal } from '../../util/errors.js';
import { pathKey } from '../../util/windows-path.js';
import type { RecordTable } from '../records.js';
import type { ServerGate } from '../server-gate.js';
import type { ShareCredential, ShareOptions } from '../sources.js';
import { BAD_PASSWORD, explain, explainMapping, LOGON_FAILURES } from './errors.js';
import type { MappingRecord } from './mapping-record.js';
import type { Passwords } from '../passwords.js';
import { hashPassword } from './password-hash.js';
import { serverOf } from './unc.js';

/** Makes and removes single mappings, and keeps their records in step. The caller holds the server's lock. */
export class Mapper {
  /** Each server's mappings as last seen, so that a volume that is not the last user can leave without PowerShell. */
  readonly #seen = new Map<string, string[]>();

  constructor(
    private readonly host: Host,
    private readonly gate: ServerGate,
    private readonly passwords: Passwords,
    readonly records: RecordTable<MappingRecord>,
  ) {}

  async list(server: string): Promise<Mapping[]> {
    const mappings = (await this.host.smb.list()).filter(({ remotePath }) => serverOf(remotePath) === server);
    this.#see(
      server,
      mappings.map(({ remotePath }) => remotePath),
    );
    return mappings;
  }

  lastSeen(server: string): string[] {
    return this.#seen.get(server) ?? [];
  }

  recordOf(remotePath: string): MappingRecord | undefined {
    return this.records.get(pathKey(remotePath));
  }

  async checkPort({ port }: ShareOptions): Promise<void> {
    if (port === undefined) return;
    const { caption, build } = await this.host.system.windowsVersion();
    if (build < SERVER_2025_BUILD) {
      throw new Refusal(
        'precondition',
        `The mount option port=${port} needs Windows Server 2025, and this node runs ${caption}. Serve the share on port 445.`,
      );
    }
  }

  /** `awaited` says that volumes link to the path already. */
  async map(remotePath: string, credential: ShareCredential, options: ShareOptions, awaited: boolean): Promise<void> {
    const server = serverOf(remotePath);
    const passwordHash = await hashPassword(credential.password);
    const before = this.recordOf(remotePath);
    const record = { remotePath, ours: true, account: credential.user, passwordHash, options };
    // First, or a crash would leave a mapping that looks like an administrator's. One that volumes link to never does,
    // so those get their share back on a full disk too.
    await (awaited ? this.records.tryPut(record) : this.records.put(record));
    try {
      await this.gate.watch(server, () => this.host.smb.map(remotePath, credential, options));
    } catch (error) {
      if (hasCode(error, ...LOGON_FAILURES))
        this.passwords.noteRejected(server, credential, error, hasCode(error, ...BAD_PASSWORD));
      // When PowerShell itself failed, the mapping may have been made. So may the one on record, by an earlier try.
      if (error instanceof WindowsError)
        await (before ? this.records.tryPut(before) : this.records.delete(pathKey(remotePath)));
      throw explainMapping(remotePath, credential, options, error);
    }
    this.passwords.noteAccepted(server, credential);
    this.#see(server, [...this.lastSeen(server), remotePath]);
  }

  async unmap(remotePath: string): Promise<void> {
    const server = serverOf(remotePath);
    try {
      await this.gate.watch(server, () => this.host.smb.unmap(remotePath));
    } catch (error) {
      throw explain(`Cannot remove the mapping of ${remotePath}`, error);
    }
    await this.records.delete(pathKey(remotePath));
    this.#see(
      server,
      this.lastSeen(server).filter((seen) => pathKey(seen) !== pathKey(remotePath)),
    );
  }

  #see(server: string, remotePaths: string[]): void {
    if (remotePaths.length > 0) this.#seen.set(server, remotePaths);
    else this.#seen.delete(server);
  }
}
