import { messageOf } from '../util/errors.js';
import { type Check, Skip } from './check.js';

export interface Result {
  name: string;
  claim: string;
  outcome: 'passed' | 'failed' | 'skipped';
  ms: number;
  /** Why it failed or was skipped, or what it found. */
  detail?: string;
  /** What the plugin warned of meanwhile. */
  warnings?: string[];
}

/** Stops waiting for `work` at the limit or the signal. The work itself may go on. */
export function within<T>(work: Promise<T>, limitMs: number, signal?: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = (why: string): void => {
      stopWatching();
      reject(new Error(why));
    };
    const interrupt = (): void => giveUp('It was interrupted.');
    const timer = setTimeout(() => giveUp(`It did not finish within ${limitMs / 1000} s.`), limitMs);
    const stopWatching = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', interrupt);
    };
    signal?.addEventListener('abort', interrupt);
    work.finally(stopWatching).then(resolve, reject);
  });
}

function obstacle({ name, needs = [] }: Check<never>, earlier: readonly Result[]): string | undefined {
  for (const need of needs) {
    const result = earlier.find((each) => each.name === need);
    if (!result) throw new Error(`The check ${name} needs ${need}, which does not come before it.`);
    if (result.outcome === 'failed') return `It needs ${need}, which failed.`;
    if (result.outcome === 'skipped') return result.detail;
  }
  return undefined;
}

export async function runCheck<Scene>(
  check: Check<Scene>,
  scene: Scene,
  earlier: readonly Result[],
  limitMs: number,
  signal?: AbortSignal,
): Promise<Result> {
  const began = performance.now();
  const result = (outcome: Result['outcome'], detail: unknown): Result => ({
    name: check.name,
    claim: check.claim,
    outcome,
    ms: Math.round(performance.now() - began),
    ...(typeof detail === 'string' && { detail }),
  });
  const reason = signal?.aborted ? 'The run was interrupted.' : obstacle(check, earlier);
  if (reason !== undefined) return result('skipped', reason);
  try {
    return result('passed', await within<unknown>(check.run(scene), limitMs, signal));
  } catch (error) {
    return result(error instanceof Skip ? 'skipped' : 'failed', messageOf(error));
  }
}
