// Upstream names are untrusted, and one invalid name can make a client hide every tool.
import { z } from 'zod';
import { digestOf } from '../../platform/digest.ts';
import { SEPARATOR } from './separator.ts';

/** Clients allow 64 characters, and put `mcp__governor__` in front. */
const MOST_TOOL_CHARACTERS = 49;
const MOST_SERVER_CHARACTERS = 20;
const MOST_FIELD_CHARACTERS = 64;
const DIGEST_CHARACTERS = 8;

/** Governor reserves these fields. A tool's field of the same name is offered as `tool_NAME`. */
const OWN_FIELDS = ['session_id', 'idempotency_key', '__proto__'];

const SERVER_RULE = `must be 1 to ${MOST_SERVER_CHARACTERS} small letters, digits and single "_", starting with a letter`;

export const serverName = z
  .string({ error: SERVER_RULE })
  .max(MOST_SERVER_CHARACTERS, { error: SERVER_RULE, abort: true })
  .regex(/^[a-z][a-z0-9]*(_[a-z0-9]+)*$/, { error: SERVER_RULE })
  .refine((name) => !/^(governor|scheduler|logic)(_|$)/.test(name), {
    error: "must not start with governor, scheduler or logic, as Governor's own tools do",
  });

function snakeCase(text: string): string {
  const words = text
    .replace(/([a-z0-9])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  return words?.join('_') ?? '';
}

/** A prefix for a server that a configuration file calls `key`. */
export function serverNameFor(key: string): string {
  const name = snakeCase(key);
  const lettered = /^[a-z]/.test(name) ? name : `mcp_${name}`;
  return lettered.slice(0, MOST_SERVER_CHARACTERS).replace(/_$/, '');
}

/** Gives each original a unique name. A name that is too long or that collides ends in a digest. */
function distinctNames(originals: string[], most: number, fit: (original: string) => string) {
  const byName = Map.groupBy(originals, fit);
  const names = new Map<string, string>();
  const taken = new Set<string>();
  for (const original of originals) {
    const wanted = fit(original);
    const isUnique = wanted === original || (wanted !== '' && byName.get(wanted)?.length === 1);
    const digest = digestOf(original).slice(0, DIGEST_CHARACTERS);
    const name =
      isUnique && wanted.length <= most ? wanted : `${wanted.slice(0, most - digest.length - 1)}_${digest}`;
    if (!taken.has(name)) names.set(original, name);
    taken.add(name);
  }
  return names;
}

/** Maps the server's tool names to the names that agents see. */
export function toolNames(server: string, originals: string[]): Map<string, string> {
  const prefix = server + SEPARATOR;
  const names = distinctNames(originals, MOST_TOOL_CHARACTERS - prefix.length, snakeCase);
  return new Map([...names].map(([original, name]) => [original, prefix + name]));
}

/** Maps a tool's field names to the names that agents see. Most stay the same. */
export function fieldNames(originals: string[]): Map<string, string> {
  return distinctNames(originals, MOST_FIELD_CHARACTERS, (original) => {
    const name = original.replace(/\W/g, '_');
    return /^[A-Za-z_]/.test(name) && !OWN_FIELDS.includes(name) ? name : `tool_${name}`;
  });
}
