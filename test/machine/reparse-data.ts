export const VOLUME = '\\\\?\\Volume{11111111-2222-3333-4444-555555555555}';

/** A REPARSE_DATA_BUFFER whose print name comes first and is a lie. */
export function reparseData(type: 'symlink' | 'relative' | 'mount', substitute: string): Buffer {
  const [print, name] = [Buffer.from('C:\\elsewhere', 'utf16le'), Buffer.from(substitute, 'utf16le')];
  const header = Buffer.alloc(type === 'mount' ? 16 : 20);
  header.writeUInt32LE(type === 'mount' ? 0xa0000003 : 0xa000000c);
  header.writeUInt16LE(header.length - 8 + print.length + name.length, 4);
  header.writeUInt16LE(print.length, 8);
  header.writeUInt16LE(name.length, 10);
  header.writeUInt16LE(print.length, 14);
  if (type === 'relative') header.writeUInt32LE(1, 16);
  return Buffer.concat([header, print, name]);
}
