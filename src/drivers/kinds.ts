export const DEFAULT_DRIVER_NAMES = {
  smb: 'smb.csi.k8s.io',
  'azure-file': 'file.csi.azure.com',
  'azure-disk': 'disk.csi.azure.com',
  iscsi: 'iscsi.csi.k8s.io',
  vhdx: 'vhdx.wincsi.io',
} as const;

export type DriverKind = keyof typeof DEFAULT_DRIVER_NAMES;

export const DRIVER_KINDS = Object.keys(DEFAULT_DRIVER_NAMES) as DriverKind[];
