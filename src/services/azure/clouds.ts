export interface Cloud {
  /** Entra ID. */
  authority: string;
  resourceManager: string;
  /** The resource that a token for the resource manager is asked for. */
  audience: string;
  storageSuffix: string;
}

export const PUBLIC_CLOUD: Cloud = {
  authority: 'https://login.microsoftonline.com',
  resourceManager: 'https://management.azure.com',
  audience: 'https://management.core.windows.net/',
  storageSuffix: 'core.windows.net',
};

const CHINA: Cloud = {
  authority: 'https://login.chinacloudapi.cn',
  resourceManager: 'https://management.chinacloudapi.cn',
  audience: 'https://management.core.chinacloudapi.cn/',
  storageSuffix: 'core.chinacloudapi.cn',
};

const US_GOVERNMENT: Cloud = {
  authority: 'https://login.microsoftonline.us',
  resourceManager: 'https://management.usgovcloudapi.net',
  audience: 'https://management.core.usgovcloudapi.net/',
  storageSuffix: 'core.usgovcloudapi.net',
};

const CLOUDS = new Map([
  ['', PUBLIC_CLOUD],
  ['azurecloud', PUBLIC_CLOUD],
  ['azurepubliccloud', PUBLIC_CLOUD],
  ['azurechinacloud', CHINA],
  ['azureusgovernment', US_GOVERNMENT],
  ['azureusgovernmentcloud', US_GOVERNMENT],
]);

/** By the `cloud` of a cloud config. */
export function cloudNamed(name: string): Cloud | undefined {
  return CLOUDS.get(name.toLowerCase());
}
