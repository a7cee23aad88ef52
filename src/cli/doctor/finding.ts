import type { DriverKind } from '../../drivers/kinds.js';
import type { Context } from '../context.js';

export interface Finding {
  /** Only a fault makes the command fail. */
  result: 'ok' | 'note' | 'fault';
  message: string;
  cure?: string;
}

export interface Examination extends Context {
  /** Whether any of these drivers is enabled: in the settings, or in the server that is running. */
  uses: (...kinds: DriverKind[]) => boolean;
}

export interface Check {
  name: string;
  /** For when the check itself fails. */
  cure: string;
  /** Changes nothing. It finds nothing where no enabled driver needs what it checks. */
  run(examination: Examination): Promise<Finding[]>;
}

export const ok = (message: string): Finding => ({ result: 'ok', message });
export const note = (message: string, cure: string): Finding => ({ result: 'note', message, cure });
export const fault = (message: string, cure: string): Finding => ({ result: 'fault', message, cure });
