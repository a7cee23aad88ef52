import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { buildPayload } from '../../scripts/payload.mjs';
import { toolOrSkip } from '../support/tools.js';
import { IMAGE, realPath, wineEnvironment } from './wine.js';

declare module 'vitest' {
  interface ProvidedContext {
    /** Absent when the tier is skipped. */
    winePrefix?: string;
  }
}

function nodeExeOrSkip(): string | undefined {
  const path = process.env.WINCSI_NODE_EXE;
  if (path && existsSync(path)) return path;
  const need = 'Wine tier needs WINCSI_NODE_EXE to name the node.exe of Node.js 22 for Windows x64.';
  if (process.env.CI === 'true') throw new Error(`The ${need}`);
  console.warn(`SKIPPED: the ${need}`);
  return undefined;
}

/** A Wine prefix of the tier's own, with the image's files in it. */
export default async function setup(project: TestProject) {
  const nodeExe = toolOrSkip('Wine', 'wine') && nodeExeOrSkip();
  if (!nodeExe) return undefined;
  const prefix = mkdtempSync(join(tmpdir(), 'wincsi-wine-'));
  const run = (program: string, ...args: string[]) =>
    execFileSync(program, args, { env: wineEnvironment(prefix), stdio: 'ignore' });
  const teardown = () => {
    try {
      // Only this prefix's server. It fails if that has already gone.
      run('wineserver', '--kill');
      run('wineserver', '--wait');
    } catch {
      // Nothing was running.
    }
    rmSync(prefix, { recursive: true });
  };
  try {
    run('wineboot', '--init');
    run('wine', 'winecfg', '-v', 'win10');
    await buildPayload(realPath(prefix, IMAGE));
    copyFileSync(nodeExe, realPath(prefix, `${IMAGE}\\node.exe`));
  } catch (error) {
    teardown();
    throw error;
  }
  project.provide('winePrefix', prefix);
  return teardown;
}
