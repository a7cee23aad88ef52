import type { HostState } from './host-state.js';

/** Works `derive` out once for each frozen state, as the store's are. A draft can still change. */
export function perState<T>(derive: (host: HostState) => T): (host: HostState) => T {
  const known = new WeakMap<HostState, T>();
  return (host) => {
    const value = known.get(host) ?? derive(host);
    if (Object.isFrozen(host)) known.set(host, value);
    return value;
  };
}
