import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { renameSync, writeFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import type { Duplex } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { bind } from '../../../src/machine/native/koffi.js';
import { Front } from '../../../src/machine/sockets/front.js';
import { createSockets } from '../../../src/machine/sockets/index.js';
import { winsockCalls } from '../../../src/machine/sockets/winsock.js';
import { echo, echoes } from '../../support/echo.js';
import type { Checks } from './index.js';

/** Wine has no AF_UNIX, so the front is given loopback TCP addresses. Every call is the same. */
async function freeAddress() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  const address = Buffer.alloc(16);
  address.set([2, 0, port >> 8, port & 0xff, 127, 0, 0, 1]);
  return { port, address };
}

export const socketChecks: Checks = {
  async 'the Winsock front carries 3 MB each way beside idle connections, and then lets the process end'() {
    const front = new Front(winsockCalls());
    const { port, address } = await freeAddress();
    const stop = await front.listen(address, echo);
    const idle = await Promise.all(Array.from({ length: 20 }, () => front.connect(address)));
    (await front.connect(address)).destroy();
    const callers = [await front.connect(address), await front.connect(address), connect(port, '127.0.0.1')];
    assert.deepEqual(await Promise.all(callers.map((caller) => echoes(caller, 3_000_000))), [true, true, true]);
    for (const connection of idle) connection.destroy();
    await stop();
  },

  async 'the Winsock front holds a writer back, and passes on the end of a stream'() {
    const front = new Front(winsockCalls());
    const { address } = await freeAddress();
    let accept!: (connection: Duplex) => void;
    const accepted = new Promise<Duplex>((resolve) => (accept = resolve));
    const stop = await front.listen(address, accept);
    const bytes = randomBytes(64_000_000);
    const writer = (await front.connect(address)).end(bytes);
    await sleep(300);
    assert.equal(writer.writableFinished, false);
    assert.ok((await buffer(await accepted)).equals(bytes));
    await stop();
    writer.destroy();
    await front.stop();
  },

  async "Winsock's errors have their names"() {
    const front = new Front(winsockCalls());
    const { address } = await freeAddress();
    await assert.rejects(front.connect(address), { code: 'ECONNREFUSED' });
    const stop = await front.listen(address, echo);
    await assert.rejects(front.listen(address, echo), { code: 'EADDRINUSE' });
    await stop();
  },

  async 'no socket is inheritable'() {
    const calls = winsockCalls();
    const { address } = await freeAddress();
    const [listener, caller] = [calls.open(2), calls.open(2)];
    calls.bind(listener, address);
    calls.listen(listener);
    calls.connect(caller, address);
    let accepted;
    while ((accepted = calls.accept(listener)) === undefined) await sleep(10);
    const getFlags = bind({
      library: 'kernel32.dll',
      prototype: 'int GetHandleInformation(intptr_t handle, void *flags)',
    });
    for (const socket of [listener, caller, accepted, calls.openBell().hear]) {
      const flags = Buffer.alloc(4, 0xff);
      assert.ok(getFlags(socket, flags));
      assert.equal(flags.readUInt32LE(), 0);
    }
  },

  async 'the process can exit during a poll'() {
    await new Front(winsockCalls()).listen((await freeAddress()).address, echo);
    await sleep(100);
    setImmediate(() => process.exit(0));
  },

  async 'a file is told from another that takes its name'(folder) {
    const { identify } = winsockCalls();
    const [path, other] = [`${folder}\\a`, `${folder}\\b`];
    assert.equal(identify(path), undefined);
    for (const each of [path, other]) writeFileSync(each, '');
    const [first, second] = [identify(path), identify(other)];
    renameSync(other, path);
    assert.equal(identify(path), second);
    assert.notEqual(first, second);
  },

  async 'a system without AF_UNIX is named as the cause'(folder) {
    await assert.rejects(createSockets().listen(`${folder}\\a.sock`, echo), /no AF_UNIX sockets/);
  },

  // Wine lets a second server take the same name, so that refusal is not shown.
  async 'a named pipe carries 3 MB each way'() {
    const sockets = createSockets();
    const pipe = '\\\\.\\pipe\\ProtectedPrefix\\Administrators\\wincsi-check';
    await assert.rejects(sockets.connect(pipe), { code: 'ENOENT' });
    const listener = await sockets.listen(pipe, echo);
    assert.ok(await echoes(await sockets.connect(pipe), 3_000_000));
    assert.ok(await listener.isInPlace());
    await sockets.close();
    assert.equal(await listener.isInPlace(), false);
  },
};
