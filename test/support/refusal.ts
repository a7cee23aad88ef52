import { expect } from 'vitest';
import type { Reason } from '../../src/util/errors.js';

/** For `toMatchObject`: a Refusal with this reason, whose message matches. */
export function refusal(reason: Reason, says: RegExp): object {
  return { reason, message: expect.stringMatching(says) };
}
