// Original file: proto/csi.proto

import type {
  VolumeCapability as _csi_v1_VolumeCapability,
  VolumeCapability__Output as _csi_v1_VolumeCapability__Output,
} from '../../csi/v1/VolumeCapability.js';

export interface NodePublishVolumeRequest {
  volume_id?: string;
  publish_context?: { [key: string]: string };
  staging_target_path?: string;
  target_path?: string;
  volume_capability?: _csi_v1_VolumeCapability | null;
  readonly?: boolean;
  secrets?: { [key: string]: string };
  volume_context?: { [key: string]: string };
}

export interface NodePublishVolumeRequest__Output {
  volume_id: string;
  publish_context: { [key: string]: string };
  staging_target_path: string;
  target_path: string;
  volume_capability: _csi_v1_VolumeCapability__Output | null;
  readonly: boolean;
  secrets: { [key: string]: string };
  volume_context: { [key: string]: string };
}
