// Governance's marks on single facts: whether one is pinned, why it is quarantined, and what it was released from.
import type { Insertable } from 'kysely';
import { GovernorError } from '../../../shared/errors.ts';
import type { AuthorizedCall } from '../../platform/operations/operation.ts';
import { moveGuardFacts } from '../guards/guard-facts.ts';
import type { Logic } from '../logic/logic.ts';
import type { FactSchema } from '../logic/store/tables.ts';
import { OPERATOR, type Status, type World } from '../logic/types.ts';
import type { JobParts } from './scan.ts';
import { tablesOf, upsert } from './tables.ts';

const reasonsIn = (json: string | null = null) => (json === null ? [] : (JSON.parse(json) as string[]));

/** For a page of facts at most. The operator's own facts are pinned until they are unpinned. */
export async function marksOf(logic: Logic, facts: { handle: string }[]) {
  const handles = facts.map(({ handle }) => handle);
  const marks = tablesOf(logic).selectFrom('fact_marks').selectAll().where('handle', 'in', handles);
  const byHandle = new Map((handles.length > 0 ? await marks.execute() : []).map((row) => [row.handle, row]));
  return ({ owner }: World, handle: string) => {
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

/** Quarantines or releases the marked facts, and gives how many moved. `alsoCommit` runs in the same transaction. */
export async function moveFacts(
  parts: JobParts,
  call: AuthorizedCall,
  { world, to, marks }: { world: World; to: Status; marks: Insertable<FactSchema['fact_marks']>[] },
  alsoCommit?: () => Promise<void>,
): Promise<number> {
  const handles = marks.map(({ handle }) => handle);
  await moveGuardFacts(parts, call, world, handles, to);
  return parts.logic.edit(world, async (editor) => {
    const moved = new Set(await editor.setStatus(handles, to));
    const rows = marks.filter(({ handle }) => moved.has(handle));
    await upsert(parts.logic, 'fact_marks', ['handle'], rows);
    await alsoCommit?.();
    return moved.size;
  });
}

export async function setPinned(logic: Logic, world: World, handle: string, pinned: boolean): Promise<void> {
  if ((await logic.count(world, { handles: [handle], kind: 'fact' })) === 0)
    throw new GovernorError(
      'UNKNOWN_PROPOSITION',
      'That context has no such fact. logic_reflect gives handles.',
    );
  await logic.transact(() => upsert(logic, 'fact_marks', ['handle'], [{ handle, pinned: Number(pinned) }]));
}
