import { randomBytes } from 'node:crypto';
import type { Duplex } from 'node:stream';

export function echo(connection: Duplex): void {
  connection.pipe(connection);
}

/** Whether random bytes come back as they were sent. It closes the connection. */
export async function echoes(connection: Duplex, length = 16): Promise<boolean> {
  const bytes = randomBytes(length);
  const chunks: Buffer[] = [];
  let received = 0;
  connection.write(bytes);
  for await (const chunk of connection) {
    chunks.push(chunk);
    if ((received += chunk.length) >= length) break;
  }
  return Buffer.concat(chunks).equals(bytes);
}
