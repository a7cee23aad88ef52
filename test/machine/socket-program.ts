// A process with sockets, bundled as the product is: socket-program.js SCENE PATH
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createSockets } from '../../src/machine/sockets/index.js';
import { echo } from '../support/echo.js';

const [scene, path] = process.argv.slice(2);
const sockets = createSockets();
const listener = await sockets.listen(path, echo);

if (scene === 'serve') console.log('listening');
if (scene === 'close') await listener.close();
if (scene === 'exit') setTimeout(() => process.exit(7), 100);
if (scene === 'throw') setTimeout(() => Promise.reject(new Error('a crash')), 100);
if (scene === 'child') {
  await once((await sockets.connect(path)).end('x'), 'data');
  await sockets.connect(path);
  console.log(execFileSync('ls', ['-l', '/proc/self/fd/'], { stdio: ['ignore', 'pipe', 'ignore'] }).toString());
  await sockets.close();
}
