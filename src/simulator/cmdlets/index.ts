import type { Cmdlet } from '../../machine/cmdlets.js';
import { unknownCommand } from '../failure.js';
import type { Definition } from './call.js';
import { DISK_CMDLETS } from './disk.js';
import { IMAGE_CMDLETS } from './image.js';
import { ISCSI_CMDLETS } from './iscsi.js';
import { PARTITION_CMDLETS } from './partition.js';
import { SMB_CMDLETS } from './smb.js';
import { SYSTEM_CMDLETS } from './system.js';
import { VOLUME_CMDLETS } from './volume.js';

const EVERY_CMDLET: Record<Cmdlet, Definition> = {
  ...DISK_CMDLETS,
  ...PARTITION_CMDLETS,
  ...VOLUME_CMDLETS,
  ...IMAGE_CMDLETS,
  ...SMB_CMDLETS,
  ...ISCSI_CMDLETS,
  ...SYSTEM_CMDLETS,
};
const DEFINITIONS = new Map(Object.entries(EVERY_CMDLET));

export function definitionOf(cmdlet: string): Definition {
  const definition = DEFINITIONS.get(cmdlet);
  if (!definition) throw unknownCommand();
  return definition;
}
