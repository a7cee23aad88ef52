import { defineConfig } from 'vitest/config';

// Run it with `npm run test:cluster`, which makes the private namespaces. The checkout is read-only in them.
export default defineConfig({
  test: {
    include: ['test/cluster/**/*.test.ts'],
    globalSetup: 'test/cluster/setup.ts',
    cache: false,
    // The files share one node.
    fileParallelism: false,
    maxConcurrency: 16,
    testTimeout: 420_000,
    hookTimeout: 420_000,
  },
});
