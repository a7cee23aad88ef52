import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // These two tiers have commands of their own.
    exclude: ['test/cluster/**', 'test/wine/**'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
