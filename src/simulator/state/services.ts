import type { HostState } from './host-state.js';
import { keyOf } from './names.js';

export type ServiceStatus = NonNullable<HostState['services']>[string];

export function serviceStatus({ services }: HostState, name: string): ServiceStatus {
  return services?.[keyOf(services, name) ?? ''] ?? 'Running';
}

export function setServiceStatus(host: HostState, name: string, status: ServiceStatus): void {
  if (serviceStatus(host, name) === status) return;
  host.services = { ...host.services, [keyOf(host.services, name) ?? name]: status };
}
