// The operation registry as plain data, for the command line. The build replaces this file with its result, so
// that a command which only calls a running app loads no feature and builds no schema. Export only JSON.
import { z } from 'zod';
import { operations } from '../main/api.ts';
import type { Operation } from '../main/platform/operations/operation.ts';
import { AMOUNT_PATTERN } from '../shared/amount.ts';

type Schema = z.core.JSONSchema.JSONSchema;

export interface Field {
  /** Its JSON type, or "amount" for atomic USDC. */
  type: string;
  isRequired: boolean;
  isNullable: boolean;
  isSwitch: boolean;
  /** Its description, with its choices and its default. */
  help: string;
}

export interface Listed extends Pick<Operation, 'name' | 'description' | 'roles' | 'effect' | 'command'> {
  fields: Record<string, Field>;
  /** The names of the output's fields that hold atomic USDC, at any depth. */
  amounts: string[];
}

const describe = (schema: z.ZodType): Schema => z.toJSONSchema(schema, { io: 'input' });

function fieldOf(field: z.ZodType): Field {
  const described = describe(field);
  const { type, pattern } = described.anyOf?.find((choice) => choice.type !== 'null') ?? described;
  const isNullable = field.safeParse(null).success;
  const help = [
    // A command line has other words for JSON's null.
    described.description?.replace(/; null for \w+$/, ''),
    described.enum?.join(' | '),
    isNullable
      ? type === 'array'
        ? 'give names with commas between, "all" or "none"'
        : '"none" clears it'
      : undefined,
    described.default ? `default: ${JSON.stringify(described.default)}` : undefined,
  ];
  return {
    type: pattern === AMOUNT_PATTERN.source ? 'amount' : String(type),
    isRequired: !field.safeParse(undefined).success,
    isNullable,
    isSwitch: field.safeParse(true).success,
    help: help.filter(Boolean).join('; '),
  };
}

function amountFieldsOf(output: z.ZodType): string[] {
  const names = new Set<string>();
  const visit = (schema: unknown, name: string): void => {
    if (typeof schema !== 'object' || schema === null) return;
    if ('pattern' in schema && schema.pattern === AMOUNT_PATTERN.source) names.add(name);
    for (const [key, child] of Object.entries(schema))
      visit(child, Array.isArray(schema) || key === 'anyOf' ? name : key);
  };
  visit(describe(output), '');
  return [...names];
}

function listed({ name, description, roles, effect, command, input, output }: Operation): Listed {
  const shape: Record<string, z.ZodType> = input.shape;
  return {
    name,
    description,
    roles,
    effect,
    command,
    // These are getters, so that a command which is run from source computes only those that it reads.
    get fields() {
      return Object.fromEntries(Object.entries(shape).map(([key, field]) => [key, fieldOf(field)]));
    },
    get amounts() {
      return amountFieldsOf(output);
    },
  };
}

export const catalogue: Listed[] = operations.map(listed);
