// The child's copies of facts and rules, and the view of them that one request has.
import type { SentSource, Update } from '../engine/protocol.ts';
import { cachedRulesOf, rulesOf, type Clause, type Rules } from '../language/admit.ts';
import { argumentsOf } from '../store/rows.ts';
import type { Watermark } from '../types.ts';
import { Table } from './table.ts';

/** The facts and rules of one source. */
interface Base {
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

const emptyBase = (clock: keyof Watermark): Base => ({
  clock,
  tables: new Map(),
  rules: NO_RULES,
  rulesAt: 0,
});

function tableOf({ tables }: Base, predicate: string): Table {
  const table = tables.get(predicate) ?? new Table(predicate);
  tables.set(predicate, table);
  return table;
}

export const copies = new Map<string, Base>();

export function applyUpdate({ copy, clock, isAfresh, changes }: Update): void {
  const base = (!isAfresh && copies.get(copy)) || emptyBase(clock);
  copies.set(copy, base);
  for (const change of changes) {
    if (change.kind === 'fact')
      tableOf(base, change.predicate).add(change.id, change.handle, change.seq, argumentsOf(change.body));
    else if (change.kind === 'removal') tableOf(base, change.predicate).remove(change.id, change.seq);
    else if (change.kind === 'rules') {
      base.rules = rulesOf(changes.flatMap((one) => (one.kind === 'rule' ? one.body : [])));
      base.rulesAt = change.seq;
    }
  }
}

function baseOf(source: SentSource): Base {
  // A world that was never written has no copy.
  if ('copy' in source) return copies.get(source.copy) ?? emptyBase('stored');
  if ('rules' in source) return { ...emptyBase('stored'), rules: cachedRulesOf(source.rules) };
  const base = emptyBase('supplied');
  for (const [id, { name, args }] of source.facts.entries())
    tableOf(base, `${name}/${args.length}`).add(id, null, 0, args);
  return base;
}

export type View = ReturnType<typeof createView>;

export function createView(sources: readonly SentSource[]) {
  const bases = sources.map(baseOf);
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
