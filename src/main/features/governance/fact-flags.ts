// Governance's flags on single facts: whether one is pinned, why it is quarantined, and what it was released from.
import { sql } from 'kysely';
import { GovernorError } from '../../../shared/errors.ts';
import type { Logic } from '../logic/logic.ts';
import { type FactSchema, inChunks } from '../logic/store/tables.ts';
import { OPERATOR, type World } from '../logic/types.ts';
import { tablesOf } from './tables.ts';

const reasonsIn = (json: string | null = null) => (json === null ? [] : (JSON.parse(json) as string[]));

/** For a page of facts at most. The operator's own facts are pinned until they are unpinned. */
export async function flagsOf(logic: Logic, { owner }: World, handles: string[]) {
  const marks = tablesOf(logic).selectFrom('fact_marks').selectAll().where('handle', 'in', handles);
  const byHandle = new Map((handles.length > 0 ? await marks.execute() : []).map((row) => [row.handle, row]));
  return (handle: string) => {
    const row = byHandle.get(handle);
    return {
      pinned: Boolean(row?.pinned ?? owner === OPERATOR),
      heldAt: row?.held_at ?? null,
      heldFor: reasonsIn(row?.held_for),
      heldFrom: row?.held_from ?? null,
      releasedFrom: reasonsIn(row?.released_from),
    };
  };
}

/** Every row gives the same fields, and the others stay as they are. */
export async function setMarks(
  logic: Logic,
  all: (Partial<FactSchema['fact_marks']> & { handle: string })[],
) {
  const given = Object.fromEntries(
    Object.keys(all[0] ?? {}).map((column) => [column, sql.ref(`excluded.${column}`)]),
  );
  for (const rows of inChunks(all)) {
    await tablesOf(logic)
      .insertInto('fact_marks')
      .values(rows)
      .onConflict((conflict) => conflict.column('handle').doUpdateSet(given))
      .execute();
  }
}

export async function setPinned(logic: Logic, world: World, handle: string, pinned: boolean): Promise<void> {
  if ((await logic.count(world, { handles: [handle], kind: 'fact' })) === 0) {
    throw new GovernorError(
      'UNKNOWN_PROPOSITION',
      'That context has no such fact. logic_reflect gives handles.',
    );
  }
  await logic.transact(() => setMarks(logic, [{ handle, pinned: Number(pinned) }]));
}
