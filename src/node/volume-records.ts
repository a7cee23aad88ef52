import * as z from 'zod';
import { ACCESS_MODES } from '../drivers/request.js';
import { recordedShareOptions } from '../storage/smb/mapping-record.js';

const share = z.object({
  remotePath: z.string(),
  options: recordedShareOptions.optional(),
});

const disk = z.object({
  /** As the driver calls it: `the Azure disk at LUN 3`. */
  name: z.string().optional(),
  /** Set from the first change to the disk. */
  diskId: z.string().optional(),
  volumeId: z.string().optional(),
  readOnly: z.boolean().optional(),
  partition: z.number().optional(),
  iscsi: z
    .object({ iqn: z.string(), lun: z.number(), portals: z.array(z.object({ address: z.string(), port: z.number() })) })
    .optional(),
});

/** The parts of a request that repair needs, and that can hold no secret. */
const request = z.object({
  accessMode: z.enum(ACCESS_MODES),
  mountFlags: z.array(z.string()),
  attributes: z.record(z.string(), z.string()),
});

/** A share or a disk at one path: a staging path, a pod's own path, or a scratch disk's mount point. */
export const volumeRecord = z.object({
  path: z.string(),
  driver: z.string(),
  volumeId: z.string(),
  inline: z.boolean(),
  /** Only a `mounted` volume is repaired. The other two wait for kubelet to repeat or undo its call. */
  state: z.enum(['mounting', 'mounted', 'releasing']),
  share: share.optional(),
  disk: disk.optional(),
  request: request.optional(),
});

/** A pod's use of a volume. */
export const publicationRecord = z.object({
  path: z.string(),
  volumePath: z.string(),
  volumeId: z.string(),
  readOnly: z.boolean().optional(),
  pod: z.object({ name: z.string(), namespace: z.string(), uid: z.string(), serviceAccount: z.string() }).optional(),
});

export type Volume = z.infer<typeof volumeRecord>;
export type Publication = z.infer<typeof publicationRecord>;
export type RecordedRequest = z.infer<typeof request>;
