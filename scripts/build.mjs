// Bundles the command into dist/. A bundle starts faster and needs far less memory than node_modules does.
import { build } from 'esbuild';

await build({
  entryPoints: { wincsi: 'src/cli/main.ts' },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: ['koffi'],
  // Bundled CommonJS packages still require Node's own modules.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  logLevel: 'warning',
});
