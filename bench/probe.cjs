// Loaded into a server ahead of the bundle, to tell the benchmark what only the process itself can know.
process.on('message', async ({ load }) => {
  if (load) await import(load);
  // Twice, with a turn between, so that what finalizers free has gone too.
  globalThis.gc?.();
  await new Promise(setImmediate);
  globalThis.gc?.();
  process.send({ heapBytes: process.memoryUsage().heapUsed, resources: process.getActiveResourcesInfo().length });
});
// A server must not outlive a benchmark that was killed.
process.on('disconnect', () => process.exit(1));
