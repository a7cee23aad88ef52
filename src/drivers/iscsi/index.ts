import type { DiskSource } from '../../storage/sources.js';
import { Attributes, invalid, quoted } from '../attributes.js';
import { DISK_ATTRIBUTES, diskOptions } from '../disk-options.js';
import type { Driver } from '../driver.js';
import { chapOf } from './chap.js';
import { portalsOf } from './portals.js';

const HIGHEST_LUN = 254;

export function iscsiDriver(options: { name: string; allocationUnitSize: number | undefined }): Driver {
  return {
    name: options.name,
    features: { stage: true, expand: true, topology: false },
    modes: { persistent: true, inline: false },
    attributes: [
      {
        name: 'targetPortal',
        meaning: 'Required: `host`, `host:port` or `[IPv6]:port`. The port defaults to 3260.',
        recorded: true,
      },
      { name: 'portal', meaning: "democratic-csi's name for `targetPortal`.", recorded: true },
      {
        name: 'portals',
        meaning: 'More portals of the target, as a JSON array or joined by commas. Needs MPIO.',
        recorded: true,
      },
      { name: 'iqn', meaning: "Required: the target's name.", recorded: true },
      { name: 'lun', meaning: `Required: 0 to ${HIGHEST_LUN}.`, recorded: true },
      {
        name: 'secret',
        meaning: "The CHAP keys as a JSON object, as upstream's PVs carry them. Prefer `nodeStageSecretRef`.",
        recorded: false,
      },
      ...DISK_ATTRIBUTES,
    ],
    describe(request): DiskSource {
      const attributes = new Attributes(request.attributes);
      const portals = portalsOf(attributes);
      const iqn = attributes.required('iqn', 'iqn.2024-01.com.example:store').toLowerCase();
      if (!/^(iqn|eui|naa)\.[\p{L}\p{N}._:-]{1,219}$/u.test(iqn)) {
        throw invalid(`iqn must be an iSCSI name such as iqn.2024-01.com.example:store, not ${quoted(iqn)}.`);
      }
      const lun = attributes.integer('lun', 0, HIGHEST_LUN);
      if (lun === undefined) throw invalid('The attribute lun is missing. Give one such as "0".');
      return {
        kind: 'disk',
        device: { via: 'iscsi', iqn, lun, portals, ...chapOf(attributes, request.secrets) },
        options: diskOptions(request, options.allocationUnitSize),
      };
    },
  };
}
