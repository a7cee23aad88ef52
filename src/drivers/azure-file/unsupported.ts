import { type Attributes, invalid, quoted } from '../attributes.js';

const KERBEROS_MODES = ['mountWithManagedIdentity', 'mountWithWorkloadIdentityToken', 'mountWithOAuthToken'];
const SHARE_TYPES = ['cifs', 'smb', 'ntfs'];
const VHD_TYPES = ['ext2', 'ext3', 'ext4', 'xfs'];

/** Refuses the kinds of Azure Files volume that only Linux nodes can mount. */
export function refuseUnsupported(attributes: Attributes, inline: boolean): void {
  const protocol = attributes.text('protocol')?.toLowerCase() ?? 'smb';
  const fsType = attributes.text('fsType')?.toLowerCase() ?? 'smb';
  if (protocol === 'nfs' || fsType === 'nfs') {
    throw invalid('A Windows node cannot mount an NFS share of Azure Files. Use an SMB share, or a Linux node.');
  }
  if (protocol !== 'smb') throw invalid(`protocol must be smb, not ${quoted(protocol)}.`);
  if (VHD_TYPES.includes(fsType) || (inline && attributes.text('diskName') !== undefined)) {
    const cause = VHD_TYPES.includes(fsType) ? `fsType ${fsType}` : 'diskName';
    throw invalid(
      `The attribute ${cause} asks for a VHD disk kept on the share, which only Linux nodes can mount. ` +
        'Remove it to use the share itself.',
    );
  }
  if (!SHARE_TYPES.includes(fsType)) throw invalid(`fsType must be smb or cifs, or left out, not ${quoted(fsType)}.`);
  const kerberos = KERBEROS_MODES.find((name) => attributes.flag(name));
  if (kerberos) {
    throw invalid(
      `${kerberos} mounts with Kerberos, which only Linux nodes can do. ` +
        'Remove it: a Windows node needs the account key, from a Secret or through an identity that may list it.',
    );
  }
}
