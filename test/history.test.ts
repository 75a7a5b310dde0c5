import { describe, expect, it, vi } from 'vitest';
import { seedHistory } from '../bench/seed.ts';
import { createLedger } from '../src/main/core/ledger/ledger.ts';
import { ledgerPath, openSqliteStore } from '../src/main/core/ledger/sqlite/sqlite-store.ts';
import { PROJECTIONS } from '../src/main/features/projections/projections.ts';
import { STEP } from '../src/main/features/reports/history/scan.ts';
import { createSpending } from '../src/main/features/reports/history/spending.ts';
import { openTestGovernor, ROOMY } from './support/governor.ts';
import { scratchDirectory } from './support/scratch.ts';

const HOUR_MS = 3_600_000;
const hoursAgo = (hours: number) => new Date(Date.now() - hours * HOUR_MS).toISOString();
const idsOf = (rows: any[]) => rows.map((row) => row.attempt_id);

/** Every page of a list, whichever field holds its rows. */
async function walk(must: any, name: string, input: object) {
  const rows = [];
  let pages = 0;
  for (let before; before !== null; pages++) {
    const page: any = await must(name, { ...input, before });
    rows.push(...(page.rows ?? page.attempts));
    before = page.next;
  }
  return { rows, pages };
}

describe('history', () => {
  it(
    'gives what a plain filter and sum of every purchase give, over several steps',
    { timeout: 60_000 },
    async () => {
      const dataDir = scratchDirectory();
      await seedHistory(dataDir, { entries: 2.5 * STEP, days: 10, perSession: 40 });
      const { must } = await openTestGovernor({ dataDir });
      const all = (await walk(must, 'list_purchases', { limit: 1000 })).rows;
      const [since, until] = [all[4000].created_at, all[900].created_at];

      const cases: [object, (row: any) => boolean][] = [
        [{}, () => true],
        [{ agent_id: 'codex' }, (row) => row.agent_id === 'codex'],
        [{ outcome: 'refused' }, (row) => row.status === 'DENIED'],
        [{ since, until }, (row) => row.created_at >= since && row.created_at < until],
        [
          { text: 'TICKETS  codex' },
          (row) => row.input_preview.includes('tickets') && row.agent_id === 'codex',
        ],
        [{ text: all.at(-1).attempt_id, pay_to: 'sandbox-seller' }, (row) => row === all.at(-1)],
        [{ network: 'local' }, () => false],
      ];
      for (const [filter, matches] of cases) {
        const { rows } = await walk(must, 'search_purchases', { ...filter, limit: 333, budget_ms: 0 });
        expect(idsOf(rows), JSON.stringify(filter)).toEqual(idsOf(all.filter(matches)));
      }
      const cut = await must('search_purchases', { text: 'nowhere', budget_ms: 0 });
      expect(cut).toMatchObject({
        rows: [],
        next: cut.head + 1 - STEP,
        searched_back_to: expect.any(String),
      });

      const { series } = await must('get_spending', { network: 'sandbox', since, limit: 3 });
      const paid = all.filter((row) => row.status === 'SETTLED' && row.created_at >= since);
      const named = series.map(({ key }: any) => key);
      expect(named).toEqual(['research-bot', 'codex', null]);
      for (const { key, hours } of series) {
        const own = paid.filter(({ agent_id }) => (named.includes(agent_id) ? agent_id : null) === key);
        const byHour = Map.groupBy(own.toReversed(), (row) =>
          Math.floor((Date.parse(row.created_at) - Date.parse(since)) / HOUR_MS),
        );
        expect(hours).toEqual([...byHour].map(([hour, rows]) => [hour, String(2000 * rows.length)]));
      }

      const ledger = createLedger(
        openSqliteStore(ledgerPath(dataDir), Date.now, { create: false, projections: PROJECTIONS }),
      );
      const reads = vi.spyOn(ledger.lists, 'spending');
      const spendingSince = createSpending(ledger);
      await spendingSince('sandbox', 0);
      await must('pay_service', { network: 'sandbox', service_id: 'summary', text: 'One more.' });
      await spendingSince('sandbox', 0);
      expect(reads, 'three stretches, then only the one that grew').toHaveBeenCalledTimes(3 + 1);
      await ledger.close();
    },
  );

  it('counts a hold that is paid after the journal has moved on', { timeout: 60_000 }, async () => {
    const { must, addAgent } = await openTestGovernor();
    await must('set_policy', ROOMY);
    const session = await (await addAgent()).session();
    const { attempt_id } = (await session.buy('timeout')).data;
    await Promise.all(
      Array.from({ length: STEP / 2 }, (_, index) => session.buy('summary', `Text ${index}`)),
    );
    const input = { network: 'sandbox', since: hoursAgo(1), by: 'vendor' };
    const total = async () => Number((await must('get_spending', input)).series[0].total);
    const before = await total();
    await must('book_hold_as_spent', { attempt_id });
    expect(await total()).toBe(before + 2000);
  });

  it('takes every character literally, in either case', async () => {
    const { must, addAgent } = await openTestGovernor();
    const session = await (await addAgent()).session({ task: 'Größe ÉTÉ' });
    const texts = ['50% off', 'a_b "q"', 'c:\\dir', 'Привет [é*]', "it's 50 axb"];
    for (const text of texts) await session.buy('summary', text);
    const finds = async (text: string) =>
      (await must('search_purchases', { text })).rows.map((row: any) => row.input_preview);
    for (const [index, word] of ['50%', 'A_B', ':\\d', 'пРИВЕТ [É*', "IT'S"].entries()) {
      expect(await finds(word)).toEqual([texts[index]]);
    }
    expect(await finds('п*т')).toEqual([]);
    expect((await must('search_sessions', { text: 'grÖße été', status: 'open' })).rows).toHaveLength(1);
    expect((await must('search_events', { text: '"q"' })).rows).toMatchObject([{ kind: 'AUTHORIZING' }]);
  });

  it('gives no sign of what the journal stores and does not show', async () => {
    const { must, addAgent } = await openTestGovernor();
    await (await (await addAgent()).session()).buy('summary');
    for (const text of ['token_digest', 'expiryHeight'])
      expect((await must('search_events', { text })).rows).toEqual([]);
  });

  it('tells the caps and guards that a purchase met, and not those of today', async () => {
    const { must, addAgent } = await openTestGovernor();
    const session = await (await addAgent('buyer', { daily_cap: '50000' })).session();
    const first = (await session.buy('summary', 'One.')).data.attempt_id;
    await must('set_policy', { per_call_cap: '2500', approval_above: '1000' });
    await must('set_session_cap', { session_id: session.id, session_cap: '7000' });
    await must('set_guard', { name: 'never', description: 'Refuses nothing', rule: "deny('No') :- fail." });
    const second = (await session.buy('summary', 'Two.')).data.attempt_id;
    expect(await must('get_purchase_story', { attempt_id: second })).toMatchObject({
      was_held: true,
      signing: null,
    });
    await must('decide_approval', { attempt_id: second, decision: 'approve' });
    await must('remove_guard', { name: 'never' });

    expect(await must('get_purchase_limits', { attempt_id: first })).toMatchObject({
      per_call_cap: '3000',
      session_cap: '10000',
      agent_daily_cap: '50000',
      approval_above: null,
      guards: [],
    });
    expect(await must('get_purchase_limits', { attempt_id: second })).toMatchObject({
      per_call_cap: '2500',
      session_cap: '7000',
      approval_above: '1000',
      guards: [{ name: 'never', agent_id: null }],
    });
    expect(await must('get_purchase_story', { attempt_id: second })).toMatchObject({
      approved: true,
      signing: { payer: 'sandbox' },
    });
  });
});
