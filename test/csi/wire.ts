import { readdirSync, readFileSync } from 'node:fs';
import { wireOf, type Method, type SentRequest } from '../../src/csi/protos.js';

export const KUBELET = 'C:\\var\\lib\\kubelet';

/** A request as the server sees it after its trip over the wire. */
export function received<M extends Method>(method: M, request: SentRequest<M>) {
  const { definition } = wireOf(method);
  return definition.requestDeserialize(definition.requestSerialize(request));
}

const RECORDINGS = new URL('kubelet-requests/', import.meta.url);

export const recordingNames = readdirSync(RECORDINGS)
  .filter((name) => name.endsWith('.json'))
  .map((name) => name.replace('.json', ''));

export function recording(name: string): { driver: string; method: Method; authority: string; request: object }[] {
  return JSON.parse(readFileSync(new URL(`${name}.json`, RECORDINGS), 'utf8'));
}
