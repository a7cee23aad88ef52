// The far end of NativeThread (src/machine/native/thread.ts): makes one blocking C call for each message.
// It ships as it is, because a thread needs a file of its own whether wincsi runs from its source or its bundle.
const { parentPort, workerData } = require('node:worker_threads');

const koffi = require(workerData.koffi);
const functions = new Map();

function bind(library, prototype) {
  if (!functions.has(prototype)) functions.set(prototype, koffi.load(library).func(prototype));
  return functions.get(prototype);
}

// An error number belongs to the thread that made the call, so it is read here and at once.
const lastError = process.platform === 'win32' ? bind('kernel32.dll', 'uint32_t GetLastError()') : koffi.errno;

parentPort.on('message', ({ library, prototype, args }) => {
  try {
    const result = bind(library, prototype)(...args);
    const error = lastError();
    parentPort.postMessage({ result, error, args });
  } catch (failure) {
    parentPort.postMessage({ failure: failure.message });
  }
});
parentPort.postMessage('ready');
