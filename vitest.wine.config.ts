import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/wine/**/*.test.ts'],
    globalSetup: 'test/wine/setup.ts',
    // The files share one Wine prefix.
    fileParallelism: false,
    testTimeout: 180_000,
    hookTimeout: 300_000,
  },
});
