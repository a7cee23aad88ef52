import type { Files, Machine } from '../src/machine/machine.js';

export interface Meter {
  machine: Machine;
  /** So far: the operations asked of the machine, and the time during which any was under way. */
  read(): { operations: number; busyMs: number };
}

/** Tells wincsi's time from the simulator's. Sockets are not metered, since they are wincsi's own code. */
export function metered(machine: Machine): Meter {
  let [operations, underWay, busyMs, busySince] = [0, 0, 0, 0];

  function meter<Args extends unknown[], T>(operation: (...args: Args) => Promise<T>) {
    return async (...args: Args): Promise<T> => {
      operations += 1;
      if (underWay++ === 0) busySince = performance.now();
      try {
        return await operation(...args);
      } finally {
        if (--underWay === 0) busyMs += performance.now() - busySince;
      }
    };
  }

  const files = new Proxy(machine.files, {
    get: (real, name: keyof Files) => meter(real[name].bind(real) as (...args: unknown[]) => Promise<unknown>),
  });
  const { run, diskpart, readSectors, readPage83 } = machine;
  return {
    machine: {
      ...machine,
      files,
      run: meter(run),
      diskpart: meter(diskpart),
      readSectors: meter(readSectors),
      readPage83: meter(readPage83),
    },
    read: () => ({ operations, busyMs: busyMs + (underWay > 0 ? performance.now() - busySince : 0) }),
  };
}
