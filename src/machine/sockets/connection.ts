import { Duplex } from 'node:stream';
import type { Handle, SocketCalls } from './calls.js';
import type { Poller } from './poller.js';

type Done = (error?: Error | null) => void;

/** Shared, because each read is copied out before the next begins. */
const scratch = Buffer.allocUnsafeSlow(64 * 1024);

/** One connected socket as a stream. Like a net.Socket, it ends its own side when the peer does. */
export class Connection extends Duplex {
  readonly #socket: Handle;
  readonly #calls: SocketCalls;
  readonly #poller: Poller;
  #abandonWrite: Done | undefined;

  constructor(socket: Handle, calls: SocketCalls, poller: Poller) {
    super({ allowHalfOpen: false });
    this.#socket = socket;
    this.#calls = calls;
    this.#poller = poller;
    // A peer's reset must not bring the process down, even if nobody listens for errors.
    this.on('error', () => undefined);
    // Starts reading, so that a peer's close is seen even if nobody reads.
    this.read(0);
  }

  override _read(): void {
    // One read for each poll, so that a fast peer cannot keep the main thread to itself.
    this.#poller.when(this.#socket, 'readable', () => {
      if (this.destroyed) return;
      let length: number | undefined;
      try {
        length = this.#calls.receive(this.#socket, scratch);
      } catch (error) {
        this.destroy(error as Error);
        return;
      }
      if (length === undefined) this._read();
      else if (length > 0) this.push(Buffer.from(scratch.subarray(0, length)));
      else {
        this.push(null);
        this.read(0);
      }
    });
  }

  override _write(chunk: Buffer, _encoding: BufferEncoding, done: Done): void {
    this.#abandonWrite = undefined;
    let rest = chunk;
    try {
      while (rest.length > 0) {
        // In pieces, because Winsock would take all of a large write at once, however slow the peer.
        const sent = this.#calls.send(this.#socket, rest.subarray(0, scratch.length));
        if (sent === undefined) break;
        rest = rest.subarray(sent);
      }
    } catch (error) {
      done(error as Error);
      return;
    }
    if (rest.length === 0) {
      done();
      return;
    }
    this.#abandonWrite = done;
    this.#poller.when(this.#socket, 'writable', () => {
      if (!this.destroyed) this._write(rest, 'binary', done);
    });
  }

  override _writev(chunks: { chunk: Buffer }[], done: Done): void {
    this._write(Buffer.concat(chunks.map(({ chunk }) => chunk)), 'binary', done);
  }

  override _final(done: Done): void {
    this.#calls.endSending(this.#socket);
    done();
  }

  override _destroy(error: Error | null, done: Done): void {
    this.#abandonWrite?.(error ?? new Error('The connection was closed before all was sent.'));
    void this.#poller.close(this.#socket).then(() => done(error));
  }
}
