import { lstatSync } from 'node:fs';
import { constants } from 'node:os';
import { getSystemErrorMap } from 'node:util';
import { bind, koffi } from '../native/koffi.js';
import { SocketError, type SocketCalls } from './calls.js';

// Linux's values on x64 and arm64. musl answers to this library name too.
const LIBRARY = 'libc.so.6';
const AF_UNIX = 1;
const SOCK_STREAM = 1;
const SOCK_NONBLOCK_CLOEXEC = 0x800 | 0x80000;
const SOMAXCONN = 4096;
const MSG_NOSIGNAL = 0x4000;
const SHUT_WR = 1;
const SOL_SOCKET = 1;
const SO_ERROR = 4;
const { EAGAIN, EINPROGRESS } = constants.errno;

function failure(errno: number): SocketError {
  const [code, text] = getSystemErrorMap().get(-errno) ?? ['UNKNOWN', `error ${errno}`];
  return new SocketError(code, `${text} (${code})`);
}

export function libcCalls(): SocketCalls {
  const libc = (prototype: string): ReturnType<typeof bind> => bind({ library: LIBRARY, prototype });
  const socket = libc('int socket(int family, int type, int protocol)');
  const socketpair = libc('int socketpair(int family, int type, int protocol, void *pair)');
  const bindTo = libc('int bind(int socket, void *address, uint32_t length)');
  const listen = libc('int listen(int socket, int backlog)');
  const accept = libc('int accept4(int socket, void *address, void *length, int flags)');
  const connect = libc('int connect(int socket, void *address, uint32_t length)');
  const getsockopt = libc('int getsockopt(int socket, int level, int name, void *value, void *length)');
  const recv = libc('intptr_t recv(int socket, void *bytes, size_t length, int flags)');
  const send = libc('intptr_t send(int socket, void *bytes, size_t length, int flags)');
  const shutdown = libc('int shutdown(int socket, int how)');
  const close = libc('int close(int socket)');
  const { errno } = koffi();

  function must(result: number): number {
    if (result < 0) throw failure(errno());
    return result;
  }

  function unlessBlocked(result: number): number | undefined {
    if (result >= 0) return result;
    const error = errno();
    if (error === EAGAIN) return undefined;
    throw failure(error);
  }

  return {
    layout: {
      poll: { library: LIBRARY, prototype: 'int poll(void *entries, unsigned long count, int timeout)' },
      handleBytes: 4,
      entryBytes: 8,
      readable: 0x1,
      writable: 0x4,
    },
    open: (family) => must(socket(family, SOCK_STREAM | SOCK_NONBLOCK_CLOEXEC, 0)),
    bind: (handle, address) => void must(bindTo(handle, address, address.length)),
    listen: (handle) => void must(listen(handle, SOMAXCONN)),
    accept: (handle) => unlessBlocked(accept(handle, null, null, SOCK_NONBLOCK_CLOEXEC)),
    connect(handle, address) {
      if (connect(handle, address, address.length) === 0) return 'connected';
      const error = errno();
      if (error === EINPROGRESS) return 'pending';
      if (error === EAGAIN) return 'busy';
      throw failure(error);
    },
    checkConnect(handle) {
      const value = Buffer.alloc(4);
      must(getsockopt(handle, SOL_SOCKET, SO_ERROR, value, Buffer.of(4, 0, 0, 0)));
      if (value.readInt32LE() !== 0) throw failure(value.readInt32LE());
    },
    receive: (handle, into) => unlessBlocked(recv(handle, into, into.length, 0)),
    send: (handle, bytes) => unlessBlocked(send(handle, bytes, bytes.length, MSG_NOSIGNAL)),
    endSending: (handle) => void shutdown(handle, SHUT_WR),
    close: (handle) => void close(handle),
    openBell() {
      const pair = Buffer.alloc(8);
      must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK_CLOEXEC, 0, pair));
      return { ring: pair.readInt32LE(0), hear: pair.readInt32LE(4) };
    },
    identify: identifyByInode,
  };
}

/** A bound socket holds on to its inode, so the number cannot be reused while the listener lives. */
export function identifyByInode(path: string): string | undefined {
  try {
    const { dev, ino } = lstatSync(path, { bigint: true });
    return `${dev}:${ino}`;
  } catch {
    return undefined;
  }
}
