// Runs under node.exe: kubelet.js DIR STEP plays kubelet over the named pipe, for the simulated node in DIR.
import { setTimeout as sleep } from 'node:timers/promises';
import { KubeletPlayer } from '../../src/csi/kubelet-player.js';
import { openSimulator } from '../../src/simulator/index.js';

const [dir, step] = process.argv.slice(2);
const driverName = 'smb.csi.k8s.io';
const machine = await openSimulator(dir);
const kubelet = new KubeletPlayer({ machine, kubeletDir: 'C:\\var\\lib\\kubelet', over: 'pipe' });
const volume = kubelet.volume({
  driverName,
  id: 'volume-1',
  attributes: { source: '//files.example/data' },
  secrets: { username: 'app', domain: 'CORP', password: 'sample-password' },
});
const pod = volume.pod({ uid: '0b1c2d3e-0000-4000-8000-000000000001' });

async function nodeInfo() {
  for (let tries = 0; ; tries++) {
    try {
      return await kubelet.client(driverName).call('NodeGetInfo', {});
    } catch (error) {
      if (tries === 600) throw error;
      await sleep(100);
    }
  }
}

const { node_id: nodeId } = await nodeInfo();
if (step === 'up') {
  await volume.stage();
  await pod.publish();
  await machine.files.writeFile(`${pod.targetPath}\\hello.txt`, 'from the pod');
}
const { usage, abnormal } = await pod.stats();
if (step === 'down') await pod.down();
const { kind } = await machine.files.inspect(pod.targetPath);
console.log(JSON.stringify({ nodeId, totalBytes: usage?.totalBytes, abnormal, kind }));
await machine.close();
