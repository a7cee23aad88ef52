import * as z from 'zod';
import { WindowsError } from '../machine/errors.js';
import type { Command, Machine, RunOptions } from '../machine/machine.js';

/** The shapes of raw CIM properties. Windows leaves many of them null. */
export const raw = {
  text: z
    .string()
    .nullish()
    .transform((value) => value ?? ''),
  flag: z
    .boolean()
    .nullish()
    .transform((value) => value ?? false),
  /** 64-bit integers arrive as text. */
  integer: z.union([z.number(), z.string().regex(/^\d+$/).transform(Number)]),
  texts: z
    .union([z.array(z.string()), z.string()])
    .nullish()
    .transform((value) => [value ?? []].flat()),
};

export function isNotFound(error: unknown): boolean {
  return error instanceof WindowsError && error.category === 'ObjectNotFound' && !isMissingCmdlet(error);
}

export function isMissingCmdlet(error: unknown): boolean {
  return error instanceof WindowsError && (error.id?.startsWith('CommandNotFoundException') ?? false);
}

/** Runs a pipeline and checks each row. A query that matches nothing gives no rows, where Windows gives an error. */
export async function query<Shape extends z.ZodRawShape>(
  machine: Machine,
  pipeline: Command[],
  schema: z.ZodObject<Shape>,
  options?: RunOptions,
): Promise<z.output<z.ZodObject<Shape>>[]> {
  const rows = await machine
    .run(pipeline, { ...options, select: Object.keys(schema.shape) })
    .catch((error: unknown) => {
      if (isNotFound(error)) return [];
      throw error;
    });
  return rows.map((row) => {
    const parsed = schema.safeParse(row);
    if (parsed.success) return parsed.data;
    const properties = parsed.error.issues.map(({ path }) => path.join('.')).join(', ');
    throw new WindowsError({
      operation: nameOfPipeline(pipeline),
      text: `it gave an unexpected value for ${properties}`,
    });
  });
}

export function notFound(operation: string, what: string): WindowsError {
  return new WindowsError({ operation, category: 'ObjectNotFound', text: `there is no ${what}` });
}

function nameOfPipeline(pipeline: Command[]): string {
  return pipeline.map(({ cmdlet }) => cmdlet).join(' | ');
}
