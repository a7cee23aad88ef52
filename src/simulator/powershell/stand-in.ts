import { definitionOf } from '../cmdlets/index.js';
import { signatureOf, type Parameter, type Signature } from '../cmdlets/signatures.js';
import { unknownCommand } from '../failure.js';

/** SupportsShouldProcess brings these. */
const IMPLIED = ['Confirm', 'WhatIf'];
const OBJECT_TYPE = /^(CimInstance|ServiceController)/;

/** The source of a function that PowerShell binds as it would the real cmdlet. */
export function standInSource(cmdlet: string): string {
  const signature = signatureOf(cmdlet);
  if (!signature) throw unknownCommand();
  const binding = [
    `DefaultParameterSetName = '${Object.keys(signature.sets)[0] ?? ''}'`,
    'PositionalBinding = $false',
    ...('Confirm' in signature.parameters ? ['SupportsShouldProcess'] : []),
  ];
  const parameters = Object.entries(signature.parameters)
    .filter(([name]) => !IMPLIED.includes(name))
    .map(
      ([name, parameter]) => `${memberships(signature, name, parameter)}${typeOf(cmdlet, name, parameter)} $${name}`,
    );
  return `function global:${cmdlet} {
    [CmdletBinding(${binding.join(', ')})] param(${parameters.join(',\n')})
    process { Invoke-StandIn $PSCmdlet '${cmdlet}' $PSBoundParameters }
  }`;
}

function memberships({ sets }: Signature, name: string, { pipeline = '' }: Parameter): string {
  return Object.entries(sets)
    .filter(([, { required, optional }]) => required.includes(name) || optional.includes(name))
    .map(([set, { required }]) => {
      const traits = [
        `ParameterSetName = '${set}'`,
        required.includes(name) && 'Mandatory',
        pipeline.includes('ByValue') && 'ValueFromPipeline',
        pipeline.includes('ByPropertyName') && 'ValueFromPipelineByPropertyName',
      ];
      return `[Parameter(${traits.filter(Boolean).join(', ')})]`;
    })
    .join('');
}

function typeOf(cmdlet: string, name: string, { type, values }: Parameter): string {
  if (values) return `[ValidateSet(${values.map((value) => `'${value}'`).join(', ')})][string]`;
  if (type === 'SwitchParameter') return '[switch]';
  // Naming the real type would load its assembly, for a parameter that wincsi never passes.
  if (type === 'CimSession[]') return '[object[]]';
  if (!OBJECT_TYPE.test(type)) return `[${type}]`;
  // As in Microsoft's own modules, the type name picks among several parameters that take an object.
  const className = name === 'InputObject' ? (definitionOf(cmdlet).takes ?? '') : `MSFT_${name}`;
  return `[PSTypeName('StandIn#${className}')][${type.replace(OBJECT_TYPE, 'StandInInstance')}]`;
}
