// Imported on first use. Naming the few parts here lets the bundler drop the rest of both packages.
export {
  createDefaultHttpClient,
  createEmptyPipeline,
  createPipelineRequest,
  proxyPolicy,
} from '@azure/core-rest-pipeline';
export { ClientAssertionCredential, ClientSecretCredential } from '@azure/identity';
