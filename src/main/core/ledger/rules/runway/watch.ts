// Where the forecast meets the books. Whatever goes wrong in it ends here, as FORECAST_UNAVAILABLE.
import type { Runway } from '../../../../../shared/runway.ts';
import { type Books, type BooksView, existing } from '../books.ts';
import type { ChangeKind } from '../../changes.ts';
import type { Subject } from '../../journal.ts';
import { scopes } from '../keys.ts';
import type { Session } from '../../records.ts';
import { availableIn } from '../session-budget.ts';
import { totalsOf } from '../totals.ts';
import { forecast, type Observed, samplesOf, unknownRunway } from './forecast.ts';
import { readProgress } from './progress.ts';
import { pricesPaid } from './tally.ts';

/** What a forecast rests on, as stored. Taking it is cheap, and it can be worked out after the commit. */
export interface RunwayFacts {
  remaining: bigint;
  prices: string;
  /** Null without a list. */
  progress: string | null;
  /** Filled in once it has been worked out. */
  runway?: Runway;
}

/** A commit's watch and its reply ask about the same state, so they are given the same facts and share a forecast. */
let latest: RunwayFacts | undefined;

export function runwayFacts(books: BooksView, session: Session): RunwayFacts {
  const { prices } = totalsOf(books, scopes.session(session.id));
  const progress =
    session.task_list_digest === null ? null : (books.get('plans', session.id)?.progress ?? '');
  const remaining = availableIn(books, session);
  if (latest?.remaining !== remaining || latest.prices !== prices || latest.progress !== progress) {
    latest = { remaining, prices, progress };
  }
  return latest;
}

function observe({ remaining, prices, progress }: RunwayFacts): Observed {
  if (progress === null) return { remaining, samples: pricesPaid.read(prices), tasks: null };
  const tasks = readProgress(progress);
  return { remaining, samples: samplesOf(tasks), tasks };
}

export function observeIfSound(facts: RunwayFacts): Observed | null {
  return runwayFrom(facts).reason === 'FORECAST_UNAVAILABLE' ? null : observe(facts);
}

export function runwayFrom(facts: RunwayFacts): Runway {
  try {
    return (facts.runway ??= forecast(observe(facts)));
  } catch {
    return unknownRunway('FORECAST_UNAVAILABLE', facts.remaining);
  }
}

/** Follows each change to a session, so that a new state is journalled in the same commit as its cause. */
export function watchRunway(books: Books, trigger: ChangeKind, subject: Subject): void {
  if (subject.session_id === null || trigger === 'RUNWAY_STATE_CHANGED') return;
  const session = existing(books, 'sessions', subject.session_id);
  // Without a list the state is always UNKNOWN.
  const plan = session.task_list_digest === null ? undefined : books.get('plans', session.id);
  if (!plan) return;
  const runway = runwayFrom(runwayFacts(books, session));
  if (runway.state === plan.state) return;
  const data = { previous: plan.state, state: runway.state, trigger, runway };
  books.record({ kind: 'RUNWAY_STATE_CHANGED', data }, subject);
}
