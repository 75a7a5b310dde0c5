// A history to measure against and to look at. The real core writes it, under a clock that is wound back.
import { existsSync, mkdtempSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { openGovernor } from '../src/main/governor.ts';
import type { Call } from '../src/main/platform/operations/operation.ts';
import { readSettings } from '../src/main/platform/settings/settings.ts';
import { ROOMY, scratchDirectory, succeeded } from './harness.ts';

const DAY_MS = 86_400_000;

/** An agent that is named more often works more often. */
const AGENTS = [
  'research-bot',
  'codex',
  'support-triage',
  'research-bot',
  'nightly-digest',
  'codex',
  'research-bot',
];
const SUBJECTS = [
  'quarterly filings',
  'support tickets',
  'release notes',
  'supplier contracts',
  'survey answers',
];

const PURCHASES_PER_SESSION = 10;
const MOST_SESSIONS_AT_ONCE = 25;
const COMPANIES_AT_ONCE = 1000;

const asAgent = (agentId: string): Call => ({ caller: { role: 'agent', agentId } });

export interface Seeding {
  /** The journal will have at least this many. */
  entries: number;
  /** They are spread over this many days, up to now. */
  days?: number;
  /** The average number of purchases in a session. */
  perSession?: number;
}

/** A new core with roomy caps and the four agents. Its clock starts `days` ago. */
async function beginHistory(cleanup: AsyncDisposableStack, dataDir: string, days: number) {
  const began = Date.now() - days * DAY_MS;
  let clock = began;
  const governor = cleanup.adopt(
    await openGovernor(readSettings({ dataDir, port: 0 }, {}), { isDaemon: false, now: () => clock }),
    ({ close }) => close(),
  );
  async function must(name: string, input: object, call: Call = { caller: { role: 'operator' } }) {
    const reply = await governor.dispatch(name, input, call);
    succeeded(reply);
    return reply.data;
  }
  await must('set_policy', { network: 'sandbox', ...ROOMY, per_call_cap: '3000' });
  const tokens = new Map<string, string>();
  for (const name of new Set(AGENTS))
    tokens.set(name, z.object({ token: z.string() }).parse(await must('add_agent', { name })).token);

  /** Every seventh ends in a refusal. */
  async function runSession(number: number, count: number, spare: number): Promise<void> {
    const call = asAgent(AGENTS[number % AGENTS.length] ?? '');
    const subject = SUBJECTS[number % SUBJECTS.length];
    const session_id = `batch-${number}`;
    const limits = { session_cap: String(2000 * (count + spare)) };

    await must('start_session', { session_id, task: `Summarise the ${subject}`, limits }, call);
    const order = (service_id: string, index: number) => ({
      session_id,
      service_id,
      text: `Part ${index + 1} of the ${subject}, batch ${number}. Agents buy services. Governor keeps the budget.`,
    });
    await Promise.all(
      Array.from({ length: count }, (_, index) => must('purchase_service', order('summary', index), call)),
    );
    if (number % 7 === 0) await governor.dispatch('purchase_service', order('overpriced', count), call);
    await must('finish_session', { session_id, answer: `${count} parts were summarised.` }, call);
  }

  const windTo = (fraction: number) => void (clock = began + Math.floor(days * DAY_MS * fraction));
  return { governor, tokens, must, runSession, windTo };
}

/** Fills a new data directory with sandbox sessions of four agents. */
export async function seedHistory(
  dataDir: string,
  { entries, days = 90, perSession = 100 }: Seeding,
): Promise<void> {
  await using cleanup = new AsyncDisposableStack();
  const { governor, runSession, windTo } = await beginHistory(cleanup, dataDir, days);
  const head = async () => (await governor.journal.entries({ before: undefined, limit: 1 }))[0]?.seq ?? 0;

  for (let number = 1, seq = 0; seq < entries; number++, seq = await head()) {
    windTo(seq / entries);
    const count = Math.ceil(perSession * (1 + 0.9 * Math.sin(number * number)));
    await runSession(number, count, number % perSession);
  }
}

export const BUSIEST_AGENT = 'research-bot';

/** That agent's token. It is written last, so it also says that the seeding ended. */
export const tokenPath = (dataDir: string) => join(dataDir, 'bench-token');

/** Over 90 days: this many purchases, a tenth as many sessions, and as many facts, shared among the four agents. */
export async function seedWidth(dataDir: string, purchases: number): Promise<void> {
  await using cleanup = new AsyncDisposableStack();
  const { tokens, must, runSession, windTo } = await beginHistory(cleanup, dataDir, 90);
  const sessions = purchases / PURCHASES_PER_SESSION;
  // Those that run together share a moment, and every hour should have one.
  const atOnce = Math.min(MOST_SESSIONS_AT_ONCE, Math.ceil(sessions / 4000));
  for (let done = 0; done < sessions; done += atOnce) {
    const length = Math.min(atOnce, sessions - done);
    windTo((done + length) / sessions);
    await Promise.all(
      Array.from({ length }, (_, index) => runSession(done + index + 1, PURCHASES_PER_SESSION, 1)),
    );
  }

  const owners = [...new Set(AGENTS)];
  const companies = purchases / owners.length / factsOf(0).length;
  for (const owner of owners) {
    for (let done = 0; done < companies; done += COMPANIES_AT_ONCE) {
      const length = Math.min(COMPANIES_AT_ONCE, companies - done);
      const facts = Array.from({ length }, (_, index) => factsOf(done + index)).flat();
      await must('logic_import', { facts }, asAgent(owner));
    }
  }
  writeFileSync(tokenPath(dataDir), tokens.get(BUSIEST_AGENT) ?? '');
}

function factsOf(number: number): object[] {
  const entity = `company_${number}`;
  return [
    { type: 'attribute', entity, attribute: 'tier', value: number % 5 },
    { type: 'attribute', entity, attribute: 'type', value: 'company' },
    { type: 'metric', entity, metric: 'revenue', value: (number * 7919) % 100_000 },
    { type: 'relation', subject: entity, relation: 'supplies', object: `company_${number + 1}` },
    { type: 'tag', entity, tag: SUBJECTS[number % SUBJECTS.length] },
  ];
}

/** A data directory with 1,000,000 entries. Seeding takes a minute or more, so BENCH_HISTORY may name a folder to keep it in. */
export async function longHistory(cleanup: AsyncDisposableStack): Promise<string> {
  const kept = process.env.BENCH_HISTORY;
  if (kept && existsSync(kept)) return kept;
  // Named only once it is whole, so that a seeding that was cut off is never measured.
  const dataDir = kept ? mkdtempSync(`${kept}-`) : scratchDirectory(cleanup);
  await seedHistory(dataDir, { entries: 1_000_000 });
  if (kept) renameSync(dataDir, kept);
  return kept ?? dataDir;
}
