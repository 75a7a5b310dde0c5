// Governance's flags on single facts: whether one is pinned, why it is quarantined, and what it was released from.
import { GovernorError } from '../../../shared/errors.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { AuthorizedCall } from '../../platform/operations/operation.ts';
import { syncGuardFactStatus } from '../guards/guard-facts.ts';
import type { Logic } from '../logic/logic.ts';
import { selectRows } from '../logic/store/reads.ts';
import type { Statements } from '../logic/store/statements.ts';
import { OPERATOR, type World } from '../logic/types.ts';

export interface FactFlags {
  pinned: boolean;
  heldAt: number | null;
  heldFor: string[];
  releasedFrom: string[];
}

interface Row {
  handle: string;
  pinned: number | null;
  held_at: number | null;
  held_for: string | null;
  released_from: string | null;
}

const reasonsIn = (json: string | null = null) => (json === null ? [] : (JSON.parse(json) as string[]));

/** The operator's own facts are pinned until they are unpinned. */
export function flagsOf(logic: Logic, { owner }: World, handles: string[]): (handle: string) => FactFlags {
  const query = 'SELECT * FROM fact_marks WHERE handle IN (SELECT value FROM json_each(?))';
  const rows = logic.read([], (sql) => sql.all<Row>(query, JSON.stringify(handles)));
  const byHandle = new Map(rows.map((row) => [row.handle, row]));
  return (handle) => {
    const row = byHandle.get(handle);
    return {
      pinned: Boolean(row?.pinned ?? owner === OPERATOR),
      heldAt: row?.held_at ?? null,
      heldFor: reasonsIn(row?.held_for),
      releasedFrom: reasonsIn(row?.released_from),
    };
  };
}

export function recordQuarantine(sql: Statements, handle: string, reasons: string[], now: number): void {
  sql.run(
    `INSERT INTO fact_marks (handle, held_at, held_for) VALUES (?, ?, ?)
     ON CONFLICT DO UPDATE SET held_at = excluded.held_at, held_for = excluded.held_for`,
    handle,
    now,
    JSON.stringify(reasons),
  );
}

export async function setPinned(logic: Logic, world: World, handle: string, pinned: boolean): Promise<void> {
  if (logic.count(world, { handles: [handle], kind: 'fact' }) === 0) {
    throw new GovernorError(
      'UNKNOWN_PROPOSITION',
      'That context has no such fact. logic_reflect gives handles.',
    );
  }
  await logic.edit(world, (_, sql) =>
    sql.run(
      'INSERT INTO fact_marks (handle, pinned) VALUES (?, ?) ON CONFLICT DO UPDATE SET pinned = excluded.pinned',
      handle,
      Number(pinned),
    ),
  );
}

/** The error is the same whether the id is unknown, belongs to another context, or is not quarantined. */
const notHeld = () =>
  new GovernorError(
    'UNKNOWN_PROPOSITION',
    'No quarantined fact in that context has that id. Check both ids.',
  );

export async function release(
  needs: { ledger: Ledger; logic: Logic },
  call: AuthorizedCall,
  world: World,
  handle: string,
): Promise<void> {
  const { logic } = needs;
  const filter = { handles: [handle], status: 'quarantined' } as const;
  if (logic.count(world, filter) === 0) throw notHeld();
  await syncGuardFactStatus(needs, call, world, [handle], 'active');

  const { heldFor, releasedFrom } = flagsOf(logic, world, [handle])(handle);
  await logic.edit(world, (editor, sql) => {
    const [row] = selectRows(sql, editor.world, filter);
    if (!row) throw notHeld();
    editor.setStatus(row, 'active');
    sql.run(
      'UPDATE fact_marks SET held_at = NULL, held_for = NULL, released_from = ? WHERE handle = ?',
      JSON.stringify([...new Set([...releasedFrom, ...heldFor])]),
      handle,
    );
  });
}
