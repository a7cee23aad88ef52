import { joinPath, normalizeLocalPath } from '../util/windows-path.js';

/** The socket on which kubelet calls a driver. */
export function csiSocketPath(kubeletDir: string, driverName: string): string {
  return joinPath(normalizeLocalPath(kubeletDir), 'plugins', driverName, 'csi.sock');
}

/** The socket whose appearance makes kubelet register a driver. */
export function registrationSocketPath(kubeletDir: string, driverName: string): string {
  return joinPath(normalizeLocalPath(kubeletDir), 'plugins_registry', `${driverName}-reg.sock`);
}

/** Only administrators can take a name with this prefix. */
export function pipeNameOf(driverName: string): string {
  return `\\\\.\\pipe\\ProtectedPrefix\\Administrators\\wincsi-${driverName}`;
}
