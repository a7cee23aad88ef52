// Maps a share for the whole node, and links a folder to it.
//   SMB_USER='CORP\app' SMB_PASSWORD=… node map-share.mjs //files.example/data 'C:\mnt\data' [simulated node's folder]
import { win32 } from 'node:path';
import { createHost, openWindowsMachine, WindowsError } from 'wincsi';
import { openSimulator } from 'wincsi/simulator';

const [source, link, simulated] = process.argv.slice(2);
const { SMB_USER: user, SMB_PASSWORD: password } = process.env;
if (!source || !link || !user || !password) {
  console.error('Set SMB_USER and SMB_PASSWORD, and run: map-share.mjs //server/share FOLDER [SIMULATED_NODE]');
  process.exit(2);
}

const machine = simulated ? await openSimulator(simulated) : openWindowsMachine();
const { smb, filesystem } = createHost(machine);
const share = source.replaceAll('/', '\\').replace(/\\$/, '');
try {
  const mapped = (await smb.list()).some(({ remotePath }) => remotePath.toLowerCase() === share.toLowerCase());
  if (!mapped) await smb.map(share, { user, password }, { signal: AbortSignal.timeout(60_000) });
  await filesystem.makeDirectory(win32.dirname(link));
  if ((await filesystem.inspect(link)).target !== share) await filesystem.makeLink(link, share);
  console.log(`${link} leads to ${share}, with ${(await filesystem.space(link)).freeBytes} bytes free.`);
} catch (error) {
  console.error(error instanceof WindowsError && error.code === 1326 ? 'Wrong user name or password.' : error.message);
  process.exitCode = 1;
} finally {
  await machine.close();
}
