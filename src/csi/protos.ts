import { fromJSON, type MethodDefinition } from '@grpc/proto-loader';
import protobuf from 'protobufjs';
import { packageFile } from '../util/package.js';
import type { IdentityDefinition } from './generated/csi/v1/Identity.js';
import type { NodeDefinition } from './generated/csi/v1/Node.js';
import type { RegistrationDefinition } from './generated/pluginregistration/Registration.js';

type Definitions = IdentityDefinition & NodeDefinition & RegistrationDefinition;
type Named<T> = keyof { [K in keyof T as string extends K ? never : K]: unknown };

export type Method = Named<IdentityDefinition> | Named<NodeDefinition> | Named<RegistrationDefinition>;
/** A message as it is sent may leave fields out. As it is received, it has them all. */
export type SentRequest<M extends Method> = Parameters<Definitions[M]['requestSerialize']>[0];
export type ReceivedRequest<M extends Method> = ReturnType<Definitions[M]['requestDeserialize']>;
export type SentResponse<M extends Method> = Parameters<Definitions[M]['responseSerialize']>[0];
export type ReceivedResponse<M extends Method> = ReturnType<Definitions[M]['responseDeserialize']>;

export interface Wire<M extends Method> {
  definition: MethodDefinition<SentRequest<M>, SentResponse<M>, ReceivedRequest<M>, ReceivedResponse<M>>;
  requestType: protobuf.Type;
}

const SERVICES = ['csi.v1.Identity', 'csi.v1.Node', 'pluginregistration.Registration'];

function load(): Map<string, unknown> {
  const files = ['csi.proto', 'registration.proto'].map((name) => packageFile('proto', name));
  // Parsed here rather than by proto-loader, which does not pass on the fields' secret marks.
  const root = new protobuf.Root().loadSync(files, { keepCase: true });
  // These must match the options in scripts/generate-types.mjs.
  const loaded = fromJSON(root.toJSON(), { longs: Number, enums: String, defaults: true });
  const wires = new Map<string, unknown>();
  for (const serviceName of SERVICES) {
    const service = root.lookupService(serviceName);
    const definitions = loaded[serviceName] as Record<string, unknown>;
    for (const { name, requestType } of service.methodsArray) {
      wires.set(name, { definition: definitions[name], requestType: service.lookupType(requestType) });
    }
  }
  return wires;
}

let wires: Map<string, unknown> | undefined;

/** How a method travels. The protos are read once, when first needed. */
export function wireOf<M extends Method>(method: M): Wire<M> {
  wires ??= load();
  return wires.get(method) as Wire<M>;
}
