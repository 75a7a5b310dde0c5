// Runs long jobs over facts one page at a time, reporting progress and yielding to other work between pages.
import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { factOf, type Row } from '../logic/store/rows.ts';
import { OPERATOR, type World } from '../logic/types.ts';
import { contextOf, type FactSource } from './contexts.ts';
import { entityKey, type Mentions, mentionsOf } from './mentions.ts';

const MOST_JOBS_EACH = 4;

export const progressSchema = z.object({
  id: z.int(),
  kind: z.enum(['check', 'draft', 'preview', 'sweep', 'release']),
  context_id: z.string().nullable(),
  done: z.int(),
  total: z.int(),
});
type Progress = z.output<typeof progressSchema>;

export type Scanned = Row & { mentions: Mentions };

/**
 * Yields a context's governed facts, oldest first, including quarantined ones. Facts added during the scan are left
 * out.
 */
export type Scan = (world: World, afterSeq?: number) => AsyncGenerator<Scanned[]>;

interface Job {
  kind: Progress['kind'];
  /** Null for a job over every context. */
  world: World | null;
  by?: string;
  /** The worlds that the job will scan, listed once for each scan. Used for the progress total. */
  passes: World[];
  signal?: AbortSignal;
}

export interface JobParts extends FactSource {
  jobs: ReturnType<typeof createJobs>;
  ledger: Ledger;
  triggerHook: { list(world: World): Promise<{ name: string; when: string }[]> };
  now: () => number;
}

export function createJobs({ logic, reserved, onChange }: FactSource & { onChange: () => void }) {
  const running = new Map<Progress, string>();
  let lastId = 0;
  let closed = false;

  function scanner(progress: Progress, signal?: AbortSignal): Scan {
    return async function* (world, afterSeq = 0) {
      const { clock } = await logic.findWorld(world);
      for await (const rows of logic.pages(world, {}, { after: afterSeq, before: clock + 1 })) {
        if (closed || signal?.aborted) {
          const code = closed ? 'SHUTTING_DOWN' : 'INTERRUPTED';
          throw new GovernorError(code, `The ${progress.kind} was stopped before its end. Run it again.`);
        }
        yield rows
          .filter(({ kind, predicate }) => kind === 'fact' && !reserved.includes(predicate))
          .map((row) => Object.assign(row, { mentions: mentionsOf(factOf(row)) }));
        progress.done = Math.min(progress.done + rows.length, progress.total);
        onChange();
        await setImmediate();
      }
    };
  }

  return {
    progress: () => [...running.keys()].map((progress) => ({ ...progress })),

    async run<Result>(job: Job, work: (scan: Scan) => Promise<Result>) {
      const { kind, world, by = OPERATOR, passes, signal } = job;
      if ([...running.values()].filter((other) => other === by).length >= MOST_JOBS_EACH) {
        throw new GovernorError(
          'RATE_LIMITED',
          `A caller may have ${MOST_JOBS_EACH} checks and sweeps under way. Wait for one to end.`,
        );
      }
      const progress = { kind, context_id: world && contextOf(world), id: ++lastId, done: 0, total: 0 };
      running.set(progress, by);
      try {
        for (const pass of passes) progress.total += await logic.count(pass);
        return await work(scanner(progress, signal));
      } finally {
        running.delete(progress);
        onChange();
      }
    },

    /** Stops every job at its next page. */
    close: () => void (closed = true),
  };
}

/** Bounds memory, since an agent can give one entity any number of types. */
const MOST_TYPES_EACH = 50;

/** Maps each entity to those of its types that `isWanted` accepts. */
export async function typesByEntity(
  pages: AsyncIterable<Scanned[]>,
  isWanted: (type: string, fact: Scanned) => boolean,
) {
  const found = new Map<string, string[]>();
  for await (const page of pages) {
    for (const fact of page) {
      const types = fact.mentions.types.filter((type) => isWanted(type, fact));
      if (types.length === 0) continue;
      const key = entityKey(fact.mentions.entities[0]);
      found.set(key, [...new Set([...(found.get(key) ?? []), ...types])].slice(0, MOST_TYPES_EACH));
    }
  }
  return found;
}
