// Schedules and triggers go back to the backup. Nothing that they paid for is bought again, and nothing that was
// stopped starts again.
//
// A timed firing's idempotency key comes from its due time, and a workflow's from its run, so both come out the same.
// A trigger's or an event's key comes from a count and from facts, which are rolled back, so it is paused if it has fired.
import { join } from 'node:path';
import { z } from 'zod';
import { counted } from '../../../../shared/words.ts';
import { canonicalName } from '../../../platform/operations/dispatch.ts';
import { type Database, openDatabase } from '../../../platform/storage/database.ts';
import { LOOP_FORMAT } from '../../automation/loop/database.ts';
import { PAUSED_BY_OPERATOR } from '../../automation/loop/triggers.ts';
import { isUpstreamTool } from '../../gateway/separator.ts';
import { LOOP } from '../folder.ts';
import { named, readIfSound, type Staging, withIncoming } from './staging.ts';

/** Governor's own tools with which an unattended action can pay. */
export const PAYING_TOOLS = ['purchase_service', 'paid_fetch', 'workflow_run'];

const WHY =
  'A backup was restored, and it could pay again for what it had bought since. Check it, then resume it.';

const stepsOf = z.object({ steps: z.array(z.object({ tool: z.string() })) });

/** An action without steps is a Reflection, whose model chooses its own tools. */
function mayPay(action: string | null): boolean {
  if (action === null) return false;
  const tools = stepsOf.safeParse(JSON.parse(action)).data?.steps.map(({ tool }) => canonicalName(tool));
  return tools?.some((tool) => PAYING_TOOLS.includes(tool) || isUpstreamTool(tool)) ?? true;
}

interface Row {
  id: string;
  label: string;
  status: string;
}
interface Owner extends Row {
  action: string | null;
  fire_count: number;
}

function loopState(database: Database) {
  const byId = <Kind extends Row>(query: string) =>
    new Map(
      database
        .prepare<[], Kind>(query)
        .all()
        .map((row) => [row.id, row]),
    );
  const ids = (query: string) => new Set(database.prepare<[], string>(query).pluck().all());
  return {
    tasks: byId<Owner & { kind: string }>(
      "SELECT *, agent_id || '/' || coalesce(name, understood) AS label FROM tasks",
    ),
    triggers: byId<Owner>("SELECT *, agent_id || '/' || name AS label FROM triggers"),
    runs: byId<Row>(
      "SELECT id, agent_id || '/' || name AS label, iif(ended_at IS NULL, 'open', 'ended') AS status FROM runs WHERE name IS NOT NULL",
    ),
    percepts: ids("SELECT agent_id || '/' || name FROM percepts"),
    loopsOn: ids('SELECT agent_id FROM loop_sessions WHERE ended_at IS NULL'),
  };
}
type LoopState = ReturnType<typeof loopState>;

const isLive = ({ status }: Row) => status === 'active' || status === 'paused';

/** The present file is only read, so one that is still in an older format is upgraded as a copy. */
function presentFile({ dataDir, unpacked }: Staging): string {
  const [path, copy] = [join(dataDir, LOOP), join(unpacked, `present-${LOOP}`)];
  const isOlder = (database: Database) => database.pragma('user_version', { simple: true }) === 1;
  if (!readIfSound(path, (database) => isOlder(database) && database.prepare('VACUUM INTO ?').run(copy)))
    return path;
  openDatabase(copy, LOOP_FORMAT).close();
  return copy;
}

/** `remembersKeys` is true if the restored ledger has every purchase that was made since the backup. */
export function stageLoop(staging: Staging, remembersKeys: boolean, now: number): void {
  const { notes } = staging;
  const presentPath = presentFile(staging);
  withIncoming(staging, LOOP, LOOP_FORMAT, (database) => {
    const present = readIfSound(presentPath, loopState);
    if (present) {
      database.prepare('ATTACH ? AS present').run(presentPath);
      // The ledger keeps an MCP server that was registered again since, and names its secrets by their digest.
      database.exec('INSERT OR IGNORE INTO main.upstream_secrets SELECT * FROM present.upstream_secrets');
    }
    if (present && remembersKeys) keepPresentRuns(database);
    const parts = { database, restored: loopState(database), present, remembersKeys, now };

    const paused = [...alignTasks(parts), ...alignTriggers(parts)];
    const stopped = present && remembersKeys ? [] : stopRuns(parts);
    for (const agent of present ? parts.restored.loopsOn.difference(present.loopsOn) : [])
      database
        .prepare('UPDATE loop_sessions SET ended_at = ? WHERE agent_id = ? AND ended_at IS NULL')
        .run(now, agent);

    if (present) notes.lost.push(...lostFrom(present, parts.restored));
    else
      notes.lost.push(
        'Any schedules, triggers and workflow runs since the backup: there is no readable copy of them here.',
      );
    if (paused.length > 0)
      notes.held.push(
        `These schedules and triggers are paused, as they could pay again for what they bought since the backup: ${named(paused)}.`,
      );
    if (stopped.length > 0) notes.held.push(`These workflow runs are stopped: ${named(stopped)}.`);
  });
}

interface Parts {
  /** The backup's, with the present one attached if there is one. */
  database: Database;
  restored: LoopState;
  present: LoopState | null;
  remembersKeys: boolean;
  now: number;
}

/** A run is the record of a session, and the ledger has kept every session. */
function keepPresentRuns(database: Database): void {
  const workflowsIn = (schema: string) => `(SELECT seq FROM ${schema}.runs WHERE name IS NOT NULL)`;
  const tables = Object.entries({
    workflow_files: 'run',
    workflow_items: 'run',
    run_results: 'run',
    runs: 'seq',
  });
  // The backup's firings stay. They are renumbered, so that none has the number of a present run.
  const highest =
    'SELECT coalesce(max(seq), 0) FROM (SELECT seq FROM main.runs UNION ALL SELECT seq FROM present.runs)';
  const shift = database.prepare(highest).pluck().get();
  for (const [table, run] of tables) {
    database.exec(`DELETE FROM main.${table} WHERE ${run} IN ${workflowsIn('main')}`);
    database.prepare(`UPDATE main.${table} SET ${run} = ${run} + ?`).run(shift);
    database.exec(
      `INSERT INTO main.${table} SELECT * FROM present.${table} WHERE ${run} IN ${workflowsIn('present')}`,
    );
  }
}

function stopRuns({ database, restored, now }: Parts): string[] {
  database
    .prepare(
      "UPDATE runs SET status = 'stopped', code = 'STOPPED', message = ?, stopped_by = 'operator', ended_at = ? WHERE name IS NOT NULL AND ended_at IS NULL",
    )
    .run(WHY, now);
  return [...restored.runs.values()].filter(({ status }) => status === 'open').map(({ label }) => label);
}

function stopFirings({ database, now }: Parts, ownerId: string): void {
  database
    .prepare(
      "UPDATE runs SET status = 'stopped', code = 'STOPPED', message = ?, action = NULL, ended_at = ? WHERE owner_id = ? AND ended_at IS NULL",
    )
    .run(WHY, now, ownerId);
}

/** Gives each task its present progress. Names those that it pauses. */
function* alignTasks(parts: Parts): Generator<string> {
  const { database, restored, present, remembersKeys } = parts;
  const advance = database.prepare(
    `UPDATE tasks SET status = @status, paused_by = @paused_by, reason = @reason, fire_count = @fire_count,
       next_fire_at = @next_fire_at, value = @value, baseline = @baseline WHERE id = @id`,
  );
  const pause = database.prepare(
    "UPDATE tasks SET status = 'paused', paused_by = 'operator', reason = @why WHERE @id IN (id, linked_id)",
  );
  const tasks = [...restored.tasks.values()]
    .filter(isLive)
    .map((task) => ({ task, later: laterOf(task, present?.tasks) }));
  // All of them first, since pausing a task also pauses its sensor.
  for (const { later } of tasks) if (later) advance.run(later);

  for (const { task, later } of tasks) {
    const isSafe = remembersKeys && later && (task.kind === 'timed' || later.fire_count === task.fire_count);
    const mayRepeat = !isSafe && mayPay(task.action);
    if (mayRepeat || (later && later.status !== 'active')) stopFirings(parts, task.id);
    if (!mayRepeat || !isLive(later ?? task)) continue;
    pause.run({ why: WHY, id: task.id });
    yield task.label;
  }
}

/** The same for triggers, which also keep the matches that they have fired for. */
function* alignTriggers(parts: Parts): Generator<string> {
  const { database, restored, present, remembersKeys } = parts;
  for (const trigger of restored.triggers.values()) {
    const later = laterOf(trigger, present?.triggers);
    if (later) {
      database
        .prepare(
          'UPDATE triggers SET status = @status, reason = @reason, fire_count = @fire_count, failures = min(failures, @failures) WHERE id = @id',
        )
        .run(later);
      database
        .prepare(
          'INSERT OR IGNORE INTO trigger_matches SELECT * FROM present.trigger_matches WHERE trigger_id = ?',
        )
        .run(trigger.id);
    }
    const isSafe = remembersKeys && later?.fire_count === trigger.fire_count;
    const mayRepeat = !isSafe && mayPay(trigger.action);
    if (mayRepeat || later?.status === 'paused') stopFirings(parts, trigger.id);
    if (!mayRepeat || !isLive(later ?? trigger)) continue;
    database
      .prepare("UPDATE triggers SET status = 'paused', reason = ?, failures = 0 WHERE id = ?")
      .run(PAUSED_BY_OPERATOR, trigger.id);
    yield trigger.label;
  }
}

/** The present state of a task or trigger in the backup, unless the present one is older. Stopping one can lower its count. */
function laterOf<Kind extends Owner>(owner: Kind, present: Map<string, Kind> | undefined): Kind | undefined {
  const found = present?.get(owner.id);
  if (!found || found.fire_count >= owner.fire_count) return found;
  return found.status === 'active' ? undefined : { ...found, fire_count: owner.fire_count };
}

function lostFrom(present: LoopState, restored: LoopState): string[] {
  const missing = (ours: Iterable<Row>, theirs: Map<string, Row>) =>
    [...ours].filter(({ id }) => !theirs.has(id)).map(({ label }) => label);
  const tasks = [...present.tasks.values()].filter((task) => isLive(task) && task.kind !== 'sensor');
  const lost = {
    schedule: missing(tasks, restored.tasks),
    trigger: missing(present.triggers.values(), restored.triggers),
    percept: [...present.percepts.difference(restored.percepts)],
    'workflow run': missing(present.runs.values(), restored.runs),
  };
  return Object.entries(lost)
    .filter(([, labels]) => labels.length > 0)
    .map(([noun, labels]) => `${counted(labels.length, noun)}: ${named(labels)}.`);
}
