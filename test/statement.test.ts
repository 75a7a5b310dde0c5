import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { readPeriod } from '../src/main/features/statements/period.ts';
import { parseUsdc } from '../src/shared/amount.ts';
import { runCli } from './support/cli.ts';
import { openTestGovernor, ROOMY, skippingClock } from './support/governor.ts';
import { CHAT, startModelScene, TURN } from './support/models.ts';

const NOW = Date.parse('2027-03-10T12:00:00Z');
const DAY_MS = 86_400_000;

test.each([
  [{}, '2027-03-01T00:00Z', null, 'March 2027'],
  [{ month: '2027-01' }, '2027-01-01T00:00Z', '2027-02-01T00:00Z', 'January 2027'],
  [{ month: 'december' }, '2026-12-01T00:00Z', '2027-01-01T00:00Z', 'December 2026'],
  [{ month: 'Jan 2027', time_zone: 'tokyo' }, '2026-12-31T15:00Z', '2027-01-31T15:00Z', 'January 2027'],
  [{ month: 'last month' }, '2027-02-01T00:00Z', '2027-03-01T00:00Z', 'February 2027'],
  [
    { month: '2026-10', time_zone: 'Europe/Berlin' },
    '2026-09-30T22:00Z',
    '2026-10-31T23:00Z',
    'October 2026',
  ],
  [
    { from: '15 Dec', to: 'January 3rd' },
    '2026-12-15T00:00Z',
    '2027-01-04T00:00Z',
    '15 December 2026 to 3 January 2027',
  ],
  [{ from: '1 March', to: '31 March' }, '2027-03-01T00:00Z', null, '1 March 2027 to 31 March 2027'],
  [
    { from: '2027/1/5', to: '31.01.2027' },
    '2027-01-05T00:00Z',
    '2027-02-01T00:00Z',
    '5 January 2027 to 31 January 2027',
  ],
  [{ from: 'yesterday', to: 'yesterday' }, '2027-03-09T00:00Z', '2027-03-10T00:00Z', '9 March 2027'],
  [{ from: 'friday' }, '2027-03-05T00:00Z', null, '5 March 2027 to 10 March 2027'],
  [
    { from: '2027-01', to: 'February' },
    '2027-01-01T00:00Z',
    '2027-03-01T00:00Z',
    'January 2027 to February 2027',
  ],
  [
    { from: 'yesterday 6pm', to: '2027-03-10T06:00:00Z' },
    '2027-03-09T18:00Z',
    '2027-03-10T06:00Z',
    /18:00 to .*06:00$/,
  ],
])('%j is a period', async (asked, since, until, words) => {
  const period = await readPeriod(asked, 'UTC', NOW);
  expect([period.since, period.until]).toEqual([Date.parse(since), until && Date.parse(until)]);
  expect(period.words).toMatch(words);
});

test.each([
  [{ from: '01/02/2027' }, 'day or the month first'],
  [{ from: '2027-02-30' }, 'not a date'],
  [{ month: '2027-13' }, 'not a date'],
  [{ from: 'about 3 Jan or so' }, 'not a date'],
  [{ month: 'yesterday' }, 'not a month'],
  [{ month: '2027-04' }, 'has not begun'],
  [{ from: '2027-02-02', to: '2027-02-01' }, 'ends before'],
  [{ month: '2027-01', from: 'today' }, 'not both'],
  [{ time_zone: 'CST' }, 'no time zone'],
])('%j is refused', (asked, words) => expect(readPeriod(asked, 'UTC', NOW)).rejects.toThrow(words));

const TASK = '=SUM(A1) Отчёт 调查报告 دراسة السوق שלום 🙂\n<b>';

/** A night on the sandbox, with one purchase two days before it. */
async function afterANight() {
  const clock = skippingClock();
  const governor = await openTestGovernor({ now: clock.now });
  await governor.must('set_policy', ROOMY);
  await (await (await governor.addAgent('early')).session()).buy('summary');
  clock.skip(2 * DAY_MS);
  const night = await governor.addAgent('night', { budget: '1000000', tags: ['research', 'q1'] });
  const child = await night.ask('delegate_budget', { name: 'scout', amount: '100000' });
  const scout = await governor.as(child.data.name, child.data.token).session({ task: TASK });
  await Promise.all([scout.buy('summary', 'One.'), scout.buy('summary', 'Two.'), scout.buy('timeout')]);
  await (await night.session()).buy('summary');
  await scout.buy('summary', 'Too dear.', { max_amount: '1' });
  return { governor, clock, scout: child.data.name };
}

test('totals follow the tree and the tags, and a hold is apart from them', async () => {
  const { governor, scout } = await afterANight();
  const statement = await governor.must('get_statement', { from: 'yesterday' });
  expect(statement).toMatchObject({
    network: 'sandbox',
    total: { count: 3, total: '6000' },
    open_holds: '2000',
    totals: {
      agent: [
        { name: 'night', total: '6000', own: '2000', depth: 0 },
        { name: scout, total: '4000', parent: 'night', depth: 1 },
      ],
      tag: [
        { name: 'q1', total: '6000' },
        { name: 'research', total: '6000' },
      ],
      model: [],
    },
  });
  expect(statement.rows.map(({ type }) => type).sort()).toEqual([
    'open_hold',
    'purchase',
    'purchase',
    'purchase',
  ]);
  expect(statement.rows[0]).toMatchObject({ amount: '-2000', task: TASK, receipt: expect.any(String) });
  const { path } = await governor.must('export_expenses', { since: '3 days ago', until: 'yesterday' });
  expect(parse(readFileSync(path), { columns: true })).toMatchObject([{ agent: 'early' }]);
  const before = await governor.must('get_statement', {
    from: '3 days ago',
    to: 'yesterday',
    by: 'tag',
    rows: 0,
  });
  expect(before).toMatchObject({ open_holds: '0', has_more_rows: true });
  expect(before.totals).toEqual({ tag: [expect.objectContaining({ name: '(no tag)', total: '2000' })] });
});

test('the three files have the same figures, whatever the script of a task', async () => {
  const { governor } = await afterANight();
  const write = async (format, more = {}) =>
    (
      await governor.must('export_statement', {
        from: 'yesterday',
        time_zone: 'Asia/Kolkata',
        format,
        ...more,
      })
    ).path;
  const json = JSON.parse(readFileSync(await write('json'), 'utf8'));
  const csv: any[] = parse(readFileSync(await write('csv')), { columns: true, bom: true });
  expect(csv.map(({ id }) => id)).toEqual(json.rows.map(({ id }) => id));
  expect(csv[0]).toMatchObject({
    time: expect.stringMatching(/\+05:30$/),
    amount_usdc: '-0.002',
    task: `'${TASK}`,
  });
  const byAgent: any[] = parse(readFileSync(await write('csv', { by: 'agent' })), {
    columns: true,
    bom: true,
  });
  expect(String(parseUsdc(byAgent[0].total_usdc))).toBe(json.total.total);

  const pdf = await write('pdf');
  expect(readFileSync(pdf, 'latin1')).toMatch(/^%PDF-[^]*Unifont[^]*%%EOF\s*$/);
});

test('model calls are in the totals and in no wallet, and a budget that refuses one is in the inbox', async () => {
  const { call, must, spent, attention } = await startModelScene({ network: 'devnet' });
  await call(CHAT, TURN);
  const cost = String((await spent()).settled);
  expect(await must('get_statement', { from: 'yesterday' })).toMatchObject({
    network: 'devnet',
    total: { paid: '0', models: cost },
    totals: { agent: [{ models: cost }], seller: [], model: [{ name: 'openai/gpt-5.5', total: cost }] },
    rows: [{ type: 'model_call', chain: null, amount: `-${cost}` }],
  });
  await must('set_agent', { name: 'night', budget: cost });
  expect((await call(CHAT, TURN)).code).toBe('BUDGET_EXCEEDED');
  expect((await attention()).stoppages).toMatchObject([{ cure: { label: 'Top up the budget' } }]);
});

test('the command prints a summary, or a file in any format', async () => {
  const governor = await openTestGovernor();
  await (await (await governor.addAgent()).session()).buy('summary');
  const run = (...args) => runCli(governor.dataDir, ['statement', '--from', 'yesterday', ...args]);
  const [text, csv] = await Promise.all([run(), run('--format', 'csv', '--by', 'agent')]);
  expect(text.stdout).toMatch(/Total +0\.002 USDC[^]*By agent[^]*buyer +1 +0\.002/);
  expect(csv.stdout).toContain('buyer,1,0.002,0.000,0.000,0.002,0.002,');
});
