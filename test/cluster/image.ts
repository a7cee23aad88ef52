import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { run } from '../deploy/chart.js';
import { STATE, stateFile } from './daemons.js';

/** Nothing can be pulled, so this one image is each pod's sandbox too. */
export const BUSYBOX = 'localhost/busybox:test';

/** An archive that `ctr images import` takes. */
export async function buildImage(busybox: string): Promise<string> {
  const folder = `${STATE}/image`;
  mkdirSync(`${folder}/bin`, { recursive: true });
  copyFileSync(busybox, `${folder}/bin/busybox`);
  for (const name of ['sh', 'sleep', 'cat', 'df']) symlinkSync('busybox', `${folder}/bin/${name}`);
  await run('tar', ['-C', folder, '-cf', `${folder}/layer.tar`, 'bin']);
  const layer = createHash('sha256').update(readFileSync(`${folder}/layer.tar`));
  stateFile('image/config.json', {
    os: 'linux',
    architecture: process.arch === 'x64' ? 'amd64' : process.arch,
    config: { Env: ['PATH=/bin'], Cmd: ['sleep', '86400'] },
    rootfs: { type: 'layers', diff_ids: [`sha256:${layer.digest('hex')}`] },
  });
  stateFile('image/manifest.json', [{ Config: 'config.json', RepoTags: [BUSYBOX], Layers: ['layer.tar'] }]);
  await run('tar', ['-C', folder, '-cf', `${STATE}/image.tar`, 'manifest.json', 'config.json', 'layer.tar']);
  return `${STATE}/image.tar`;
}
