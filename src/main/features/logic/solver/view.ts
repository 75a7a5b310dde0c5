// Combines a request's sources into one view of facts and rules.
import type { Clause, Rules } from '../language/admit.ts';
import type { Watermark } from '../types.ts';
import { Table } from './table.ts';

/** The facts and rules of one source. */
export interface Base {
  /** Which counter its stamps come from. A predicate in a supplied source hides the same predicate in stored ones. */
  clock: keyof Watermark;
  tables: Map<string, Table>;
  /** Replaced whole when a rule changes. */
  rules: Rules;
  rulesAt: number;
}

export interface Definition {
  tables: { table: Table; clock: keyof Watermark }[];
  /** The clauses from each source that has any. */
  rules: (readonly Clause[])[];
}

const NO_RULES: Rules = new Map();

export const emptyBase = (clock: keyof Watermark): Base => ({
  clock,
  tables: new Map(),
  rules: NO_RULES,
  rulesAt: 0,
});

export function tableOf({ tables }: Base, predicate: string): Table {
  const table = tables.get(predicate) ?? new Table();
  tables.set(predicate, table);
  return table;
}

export type View = ReturnType<typeof createView>;

export function createView(bases: readonly Base[]) {
  const definitions = new Map<string, Definition>();
  const supplied = bases.filter(({ clock }) => clock === 'supplied');

  function define(predicate: string): Definition {
    const seen = supplied.some(({ tables }) => tables.has(predicate)) ? supplied : bases;
    const definition: Definition = { tables: [], rules: [] };
    for (const { clock, tables, rules } of seen) {
      const [table, clauses] = [tables.get(predicate), rules.get(predicate)];
      if (table) definition.tables.push({ table, clock });
      if (clauses) definition.rules.push(clauses);
    }
    definitions.set(predicate, definition);
    return definition;
  }

  return {
    definitionOf: (predicate: string) => definitions.get(predicate) ?? define(predicate),
    rulesAt: Math.max(0, ...bases.map(({ rulesAt }) => rulesAt)),
    /** Identifies the rules in view. A cached plan is valid while these items stay the same. */
    shape: [...bases.map(({ rules }) => rules), supplied.flatMap(({ tables }) => [...tables.keys()]).join()],
  };
}
