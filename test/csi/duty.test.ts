import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Duty } from '../../src/csi/duty.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test('a lasting failure is told once, and again if it comes back', async () => {
  const outcomes = ['a', 'a', 'b', undefined, 'b'];
  const told: string[] = [];
  const step = async () => {
    const problem = outcomes.shift();
    if (problem) throw new Error(problem);
  };
  const duty = new Duty(step, 100, (problem) => told.push(problem));
  duty.wake();
  await vi.advanceTimersByTimeAsync(1000);
  expect([told, duty.problem]).toEqual([['a', 'b', 'b'], undefined]);
});

test('a wake during a run is served straight after it, and a stop leaves no timer', async () => {
  const step = vi.fn(() => new Promise<void>((resolve) => setTimeout(resolve, 10)));
  const duty = new Duty(step, 1000, expect.unreachable);
  duty.wake();
  duty.wake();
  expect(step).toHaveBeenCalledTimes(1);
  await vi.advanceTimersByTimeAsync(15);
  expect(step).toHaveBeenCalledTimes(2);
  duty.stop();
  await vi.advanceTimersByTimeAsync(15);
  expect(vi.getTimerCount()).toBe(0);
});
