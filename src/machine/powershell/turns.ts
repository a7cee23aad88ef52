import type { Command, RunOptions } from '../machine.js';

export interface Call {
  pace: RunOptions['pace'];
  /** What a `remote` call waits on, where its pipeline tells. */
  server: string | undefined;
  /** When it joined the queue or, once it runs, when it began. */
  since: number;
}

/** How long a server that held up a call is remembered for it. */
const SUSPECT_MS = 5 * 60_000;

export function serverOf(pipeline: readonly Command[]): string | undefined {
  const values = pipeline.flatMap(({ parameters, where }) => [parameters ?? {}, where ?? {}]);
  const server = values
    .map((named) => named.RemotePath ?? named.TargetPortalAddress ?? named.NodeAddress)
    .find((value) => typeof value === 'string');
  return server?.replace(/^\\\\([^\\]*).*/s, '$1').toLowerCase();
}

/** Decides whose turn it is, so that dead servers and long formats hold up as little else as can be. */
export class Turns {
  /** How many `remote` and `slow` calls may run at once. */
  readonly #longSlots: number;
  readonly #stuckMs: number;
  readonly #suspectUntil = new Map<string | undefined, number>();

  constructor(maxWorkers: number, stuckMs: number) {
    this.#longSlots = Math.max(1, maxWorkers - 1);
    this.#stuckMs = stuckMs;
  }

  /** The call that a free worker should take. */
  next<T extends Call>(waiting: readonly T[], running: readonly Call[], now: number): T | undefined {
    const hasSlot = this.#hasLongSlot(running);
    const mayRun = (call: Call): boolean => !call.pace || (hasSlot && this.#serverHasSlot(call, running));
    return waiting.find((call) => mayRun(call) && !this.#isSuspect(call, running, now)) ?? waiting.find(mayRun);
  }

  /** A call that is stuck on its server, and in the way of one whose server may well be healthy. */
  inTheWay<T extends Call>(waiting: readonly Call[], running: readonly T[], now: number): T | undefined {
    if (this.#hasLongSlot(running)) return undefined;
    const deserves = (call: Call): boolean =>
      call.pace !== undefined && this.#serverHasSlot(call, running) && !this.#isSuspect(call, running, now);
    const stuck = running.filter((call) => this.#isStuck(call, now)).sort((a, b) => a.since - b.since)[0];
    return stuck && waiting.some(deserves) ? stuck : undefined;
  }

  ended(call: Call, now: number): void {
    if (call.pace !== 'remote') return;
    for (const [server, until] of this.#suspectUntil) if (until <= now) this.#suspectUntil.delete(server);
    if (this.#isStuck(call, now)) this.#suspectUntil.set(call.server, now + SUSPECT_MS);
    else this.#suspectUntil.delete(call.server);
  }

  #hasLongSlot(running: readonly Call[]): boolean {
    return running.filter((call) => call.pace).length < this.#longSlots;
  }

  /** No one server takes every slot. */
  #serverHasSlot({ pace, server }: Call, running: readonly Call[]): boolean {
    if (pace !== 'remote' || server === undefined) return true;
    return running.filter((call) => call.server === server).length < Math.max(1, this.#longSlots - 1);
  }

  #isStuck(call: Call, now: number): boolean {
    return call.pace === 'remote' && now - call.since >= this.#stuckMs;
  }

  #isSuspect({ pace, server }: Call, running: readonly Call[], now: number): boolean {
    if (pace !== 'remote') return false;
    const stuckNow = running.some((call) => call.server === server && this.#isStuck(call, now));
    return stuckNow || (this.#suspectUntil.get(server) ?? 0) > now;
  }
}
