// For a long run: WINCSI_TEST_SEED=7 WINCSI_TEST_STEPS=20000 npx vitest run test/proof/model.test.ts
import { expect, test } from 'vitest';
import { withRig } from './rig.js';
import { clusterNode, startKubeApi } from '../support/kube-api.js';
import { ALL_DRIVERS, SEED } from './fixtures.js';
import { Model } from './model.js';
import { FILES, HOST } from './model-world.js';
import { Random } from './random.js';

/** A step is one round of concurrent calls. */
const STEPS = Number(process.env.WINCSI_TEST_STEPS ?? 400);
const STEPS_A_LIFE = 40;
const seeds = Array.from({ length: Math.ceil(STEPS / STEPS_A_LIFE) }, (_, life) => `${SEED}.${life}`);

test.each(seeds)(
  'no data is lost, no mount is feigned, no volume is cut off and nothing is left (life %s)',
  async (seed) => {
    const api = await startKubeApi(clusterNode('win-1'));
    await withRig({ host: HOST, files: FILES, drivers: ALL_DRIVERS, api }, async (rig) => {
      const model = new Model(rig, api, new Random(seed));
      try {
        for (let step = 0; step < STEPS_A_LIFE; step += 1) await model.round();
        await model.end();
      } catch (error) {
        // Answers from the API arrive in their own time, so a seed may not take the very same course again.
        console.error(`Life ${seed}:\n${model.story.join('\n')}`);
        throw error;
      }
      expect(JSON.stringify([rig.log.lines, model.story])).not.toMatch(/(first|rotated)-password/);
    });
  },
);
