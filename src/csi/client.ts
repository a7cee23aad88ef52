import { connect, type ClientHttp2Session, type IncomingHttpHeaders } from 'node:http2';
import { unescape } from 'node:querystring';
import { status } from '@grpc/grpc-js';
import type { Sockets } from '../machine/machine.js';
import { messageOf } from '../util/errors.js';
import { wireOf, type Method, type ReceivedResponse, type SentRequest } from './protos.js';
import { StatusError, type StatusName } from './status.js';

/** kubelet's own deadline for a Node call. */
const USUAL_TIMEOUT_MS = 120_000;
/** Before each message: a byte that says whether it is compressed, and four of length. */
const PREFIX_BYTES = 5;

function frame(message: Buffer): Buffer {
  const prefix = Buffer.alloc(PREFIX_BYTES);
  prefix.writeUInt32BE(message.length, 1);
  return Buffer.concat([prefix, message]);
}

function failureIn(headers: IncomingHttpHeaders): StatusError | undefined {
  const code = headers['grpc-status'];
  if (code === undefined) return new StatusError('UNAVAILABLE', 'The connection ended before the answer came.');
  if (code === '0') return undefined;
  const name = (status as Record<number, StatusName | undefined>)[Number(code)] ?? 'UNKNOWN';
  // Unlike decodeURIComponent, this copes with a stray percent sign.
  return new StatusError(name, unescape(String(headers['grpc-message'] ?? '')));
}

function exchange(session: ClientHttp2Session, path: string, message: Buffer, timeoutMs: number): Promise<Buffer> {
  let timer: NodeJS.Timeout;
  return new Promise<Buffer>((resolve, reject) => {
    const late = (): void => reject(new StatusError('DEADLINE_EXCEEDED', `No answer came within ${timeoutMs} ms.`));
    const broken = (cause: Error): void =>
      reject(new StatusError('UNAVAILABLE', `The connection broke: ${cause.message}`, { cause }));
    timer = setTimeout(late, timeoutMs);
    const headers: IncomingHttpHeaders = {};
    const collect = (received: IncomingHttpHeaders): void => void Object.assign(headers, received);
    const chunks: Buffer[] = [];
    session
      .on('error', broken)
      .request({ ':method': 'POST', ':path': path, 'content-type': 'application/grpc', te: 'trailers' })
      .on('error', broken)
      .on('response', collect)
      .on('trailers', collect)
      .on('data', (chunk: Buffer) => chunks.push(chunk))
      .on('close', () => {
        const failure = failureIn(headers);
        if (failure) reject(failure);
        else resolve(Buffer.concat(chunks).subarray(PREFIX_BYTES));
      })
      .end(frame(message));
  }).finally(() => clearTimeout(timer));
}

/**
 * Calls a socket or a named pipe as kubelet does, with a connection for each call. Each failure is a StatusError.
 * grpc-js dials for itself, and so cannot reach an AF_UNIX socket on Windows.
 */
export class CsiClient {
  constructor(
    private readonly sockets: Sockets,
    readonly address: string,
  ) {}

  async call<M extends Method>(
    method: M,
    request: SentRequest<M>,
    timeoutMs = USUAL_TIMEOUT_MS,
  ): Promise<ReceivedResponse<M>> {
    const { definition } = wireOf(method);
    const message = definition.requestSerialize(request);
    const connection = await this.sockets.connect(this.address).catch((cause: unknown) => {
      throw new StatusError('UNAVAILABLE', `Nobody answers on ${this.address}: ${messageOf(cause)}`, { cause });
    });
    const session = connect('http://localhost', { createConnection: () => connection });
    try {
      return definition.responseDeserialize(await exchange(session, definition.path, message, timeoutMs));
    } finally {
      session.destroy();
    }
  }
}
