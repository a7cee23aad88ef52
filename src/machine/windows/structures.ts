import { isVolumePath } from '../../util/windows-path.js';
import type { Entry } from '../machine.js';
import { linkTarget } from './paths.js';

const IO_REPARSE_TAG_MOUNT_POINT = 0xa0000003;
const IO_REPARSE_TAG_SYMLINK = 0xa000000c;
const SYMLINK_FLAG_RELATIVE = 0x1;

/** The link in a REPARSE_DATA_BUFFER read at `path`. Other reparse points (sockets, deduplicated files) are no links. */
export function parseReparsePoint(path: string, data: Buffer): Entry | undefined {
  const tag = data.readUInt32LE(0);
  if (tag !== IO_REPARSE_TAG_SYMLINK && tag !== IO_REPARSE_TAG_MOUNT_POINT) return undefined;
  const isSymlink = tag === IO_REPARSE_TAG_SYMLINK;
  // The substitute name is the one that Windows follows. The print name can be empty, or anything at all.
  const start = (isSymlink ? 20 : 16) + data.readUInt16LE(8);
  const stored = data.toString('utf16le', start, start + data.readUInt16LE(10));
  const target = linkTarget(path, stored, isSymlink && (data.readUInt32LE(16) & SYMLINK_FLAG_RELATIVE) !== 0);
  if (isSymlink) return { kind: 'symlink', target };
  return { kind: isVolumePath(target) ? 'mount-point' : 'junction', target };
}

export const FIND_DATA_BYTES = 592;

/** The name in a WIN32_FIND_DATAW. */
export function parseFoundName(data: Buffer): string {
  return data.toString('utf16le', 44, 44 + 2 * 260).split('\0', 1)[0] ?? '';
}

const CODE_SET_BINARY = 1;
const CODE_SET_ASCII = 2;
const ASSOCIATION_DEVICE = 0;
const DESCRIPTOR_HEADER_BYTES = 12;
const IDENTIFIER_HEADER_BYTES = 16;

/** The first ASCII or binary identifier of the device itself in a STORAGE_DEVICE_ID_DESCRIPTOR, else empty. */
export function parseDeviceId(descriptor: Buffer): string {
  if (descriptor.length < DESCRIPTOR_HEADER_BYTES) return '';
  let offset = DESCRIPTOR_HEADER_BYTES;
  for (let left = descriptor.readUInt32LE(8); left > 0; left--) {
    const start = offset + IDENTIFIER_HEADER_BYTES;
    if (start > descriptor.length) break;
    const end = start + descriptor.readUInt16LE(offset + 8);
    if (end > descriptor.length) break;
    if (descriptor.readUInt32LE(offset + 12) === ASSOCIATION_DEVICE) {
      const codeSet = descriptor.readUInt32LE(offset);
      if (codeSet === CODE_SET_ASCII) return descriptor.toString('latin1', start, end);
      if (codeSet === CODE_SET_BINARY) return descriptor.toString('hex', start, end);
    }
    const next = descriptor.readUInt16LE(offset + 10);
    if (next === 0) break;
    offset += next;
  }
  return '';
}
