import { fileURLToPath } from 'node:url';
import { onTestFinished, vi } from 'vitest';
import { PowerShellPool } from '../../../src/machine/powershell/pool.js';
import { toolOrSkip } from '../../support/tools.js';

export const pwsh = toolOrSkip('PowerShell', 'pwsh');
export const PROBES = fileURLToPath(new URL('probes.ps1', import.meta.url));

/** A pool that closes with the test. `counts` has each number of workers that it reported. */
export function openPool({ mode = 'plain', ...options } = {}) {
  const counts = [];
  const observer = { workers: (count) => counts.push(count) };
  const pool = new PowerShellPool({ executable: pwsh, wrapper: [PROBES, mode], observer, ...options });
  onTestFinished(() => pool.close());
  return { pool, counts };
}

export const until = (check) => vi.waitUntil(check, { timeout: 60_000, interval: 20 });

export function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
