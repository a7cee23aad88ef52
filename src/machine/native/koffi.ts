import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import type Koffi from 'koffi';
import { packageFile } from '../../util/package.js';

/** A 64-bit integer is a number while that is exact. A pointer is a bigint. */
export type NativeInteger = number | bigint;
export type NativeArgument = NativeInteger | string | Uint8Array | null;

/** A C function, as data that can be sent to another thread. */
export interface NativeFunction {
  readonly library: string;
  readonly prototype: string;
}

const load = createRequire(import.meta.url);

/** The Windows payload has no node_modules: it carries koffi's binary alone. */
export function koffiFile(): string {
  const shipped = packageFile('native', 'koffi.node');
  return existsSync(shipped) ? shipped : load.resolve('koffi');
}

let loaded: typeof Koffi | undefined;

export function koffi(): typeof Koffi {
  return (loaded ??= load(koffiFile()) as typeof Koffi);
}

/** For calls that return at once. One that can wait belongs on a NativeThread. */
export function bind({ library, prototype }: NativeFunction): (...args: NativeArgument[]) => number {
  return koffi().load(library).func(prototype);
}
