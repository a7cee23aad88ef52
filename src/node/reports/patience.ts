/** Long enough for PowerShell to start on a busy node. */
export const POWERSHELL_PATIENCE_MS = 30_000;
export const FILE_PATIENCE_MS = 10_000;
