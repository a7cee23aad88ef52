import { Failure, unknownCommand } from '../failure.js';
import { keyOf, sameName } from '../state/names.js';
import type { BoundParameters, CimObject } from '../steps.js';
import { Arguments, type Definition, isCimObject, type Scalar } from './call.js';
import { convert } from './conversion.js';
import { type ParameterSet, type Signature, signatureOf } from './signatures.js';

type Values = Map<string, Scalar[]>;

/** Every cmdlet has these, and none of them changes what it does to the node. */
const COMMON_PARAMETERS = /^((Error|Warning|Information|Progress)Action|Verbose|Debug)$/i;

/** The message names the parameter and never its value, which may be a secret. */
function bindingFailure(id: string, text: string): Failure {
  return new Failure(undefined, { id, category: 'InvalidArgument', text });
}

export function moduleOf(cmdlet: string): string | undefined {
  return signatureOf(cmdlet)?.module;
}

const membersOf = ({ required, optional }: ParameterSet): string[] => [...required, ...optional];

/** The checks that need no piped-in object. Gives the converted values, and the sets that hold them all. */
export function checkArguments(
  cmdlet: string,
  parameters: BoundParameters,
  windows: number,
): { signature: Signature; values: Values; sets: ParameterSet[] } {
  const signature = signatureOf(cmdlet);
  if (!signature) throw unknownCommand();
  const values: Values = new Map();
  for (const [given, value] of Object.entries(parameters)) {
    if (COMMON_PARAMETERS.test(given)) continue;
    const name = keyOf(signature.parameters, given) ?? '';
    const parameter = signature.parameters[name];
    if (!parameter || Number(parameter.documentedSince ?? 0) > windows) {
      throw bindingFailure('NamedParameterNotFound', `Es gibt keinen Parameter namens ${given}`);
    }
    const elements: unknown[] = Array.isArray(value) && parameter.type.endsWith('[]') ? value : [value];
    const converted = elements.flatMap((element) => convert(element, parameter) ?? []);
    if (converted.length !== elements.length || converted.length === 0) {
      throw bindingFailure('ParameterArgumentTransformationError', `Der Wert für ${name} ist ungültig`);
    }
    values.set(name, converted);
  }
  const sets = Object.values(signature.sets).filter((set) =>
    [...values.keys()].every((name) => membersOf(set).includes(name)),
  );
  if (sets.length === 0) throw bindingFailure('AmbiguousParameterSet', 'Der Parametersatz kann nicht aufgelöst werden');
  return { signature, values, sets };
}

function takesClass(name: string, definition: Definition, { className }: CimObject): boolean {
  return sameName(name === 'InputObject' ? definition.takes : `MSFT_${name}`, className);
}

/** What a piped-in object adds in each set, as PowerShell tries it: whole first, then by its properties' names. */
function* pipelineBindings(
  { parameters }: Signature,
  definition: Definition,
  sets: ParameterSet[],
  input: CimObject,
): Generator<[ParameterSet, Values]> {
  for (const set of sets) {
    const name = membersOf(set).find(
      (one) => parameters[one]?.pipeline?.includes('ByValue') && takesClass(one, definition, input),
    );
    if (name) yield [set, new Map([[name, [input]]])];
  }
  for (const set of sets) {
    const added: Values = new Map();
    for (const name of membersOf(set)) {
      const parameter = parameters[name];
      if (!parameter?.pipeline?.includes('ByPropertyName')) continue;
      const value = convert(input.properties[keyOf(input.properties, name) ?? ''], parameter);
      if (value !== undefined) added.set(name, [value]);
    }
    if (added.size > 0) yield [set, added];
  }
}

/** Binds one invocation, or fails as PowerShell would when nobody is there to answer its questions. */
export function bind(
  cmdlet: string,
  definition: Definition,
  parameters: BoundParameters,
  input: CimObject | undefined,
  windows: number,
): Arguments {
  const { signature, values, sets } = checkArguments(cmdlet, parameters, windows);
  const bound = [...values].flatMap(([name, list]) => list.filter(isCimObject).map((object) => ({ name, object })));
  const candidates: [ParameterSet, Values][] =
    input && bound.length === 0
      ? [...pipelineBindings(signature, definition, sets, input)]
      : sets.map((set) => [set, values]);
  if (candidates.length === 0 || bound.some(({ name, object }) => !takesClass(name, definition, object))) {
    throw bindingFailure('InputObjectNotBound', 'Das Eingabeobjekt kann an keinen Parameter gebunden werden');
  }
  for (const [set, added] of candidates) {
    const args = new Arguments(new Map([...added, ...values]));
    if (!set.required.every((name) => args.has(name))) continue;
    const empty = set.required.find((name) => args.text(name) === '');
    if (empty) throw bindingFailure('ParameterArgumentValidationErrorEmptyStringNotAllowed', `${empty} ist leer`);
    if (args.flag('Confirm') ?? (definition.highImpact && !args.flag('Force') && !args.flag('WhatIf'))) {
      const text = 'PowerShell läuft nicht interaktiv und kann nicht nachfragen';
      throw new Failure(undefined, { id: 'InvalidOperation', category: 'InvalidOperation', text });
    }
    return args;
  }
  throw missingParameter();
}

export function missingParameter(): Failure {
  return bindingFailure('MissingMandatoryParameter', 'Ein erforderlicher Parameter fehlt');
}
