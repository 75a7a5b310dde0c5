import { existsSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { describe, expect, test } from 'vitest';
import { NO_RULING } from '../src/main/core/ledger/ruling.ts';
import { unaskedGuard } from '../src/main/core/ledger/rules/guards.ts';
import { startDevnet } from './support/devnet.ts';
import { openTestGovernor, PASSPHRASE, ROOMY, skippingClock } from './support/governor.ts';

const MINUTE_MS = 60_000;
const RUNAWAY = "deny('Never ends') :- spin. spin :- between(1, 1000000000, _), fail.";
const BLOCKLIST = "deny('On the list') :- proposed(_, _, _, _, Payee, _, _), blocked(Payee).";
const perHour = (at_most: number) => ({ template: 'purchases_per_hour', parameters: { at_most } });

async function start(options = {}) {
  const governor = await openTestGovernor(options);
  await governor.must('set_policy', ROOMY);
  const [ann, bob] = [await governor.addAgent('ann'), await governor.addAgent('bob')];
  const guard = (name: string, terms: object, call = {}) =>
    governor.must('set_guard', { name, ...terms }, call);
  return { governor, guard, ann, bob, anns: await ann.session(), bobs: await bob.session() };
}

function edit(path: string, sql: string) {
  const database = new Sqlite(path);
  expect(database.prepare(sql).run().changes).toBeGreaterThan(0);
  database.close();
}

test('with no guard, a purchase opens no fact store', async () => {
  const { governor, anns } = await start();
  expect((await anns.buy('summary')).code).toBe('SETTLED');
  expect(existsSync(join(governor.dataDir, 'facts.sqlite3'))).toBe(false);
});

test("a failing vendor is stopped for a while, and the refusal shows no other agent's facts", async () => {
  const clock = skippingClock();
  const { governor, guard, anns, bobs } = await start({ now: clock.now });
  await guard('flaky', { template: 'vendor_failures' });
  const own = await anns.buy('timeout');
  const others = [];
  for (const text of ['One.', 'Two.', 'Three.']) others.push(await bobs.buy('timeout', text));
  expect(others.at(-1).code).toBe('PAYMENT_UNCERTAIN');

  const refused = await anns.buy('summary');
  expect(refused).toMatchObject({
    code: 'RULE_DENIED',
    data: { status: 'DENIED' },
    budget: { held: '2000' },
  });
  expect(refused.message).toMatch(
    /operator's guard "flaky" denies it: More than 3 failures.*others that are not shown/,
  );
  expect(refused.message).toContain(own.data.attempt_id);
  for (const secret of ['bob', ...others.map(({ data }) => data.attempt_id)]) {
    expect(JSON.stringify(refused)).not.toContain(secret);
  }

  clock.skip(10 * MINUTE_MS);
  expect((await anns.buy('summary')).code).toBe('SETTLED');
  await governor.must('verify_audit');
});

test('caps are reported first, and need no guard to work', async () => {
  const { governor, guard, anns } = await start();
  await guard('all', { rule: "deny('No')." });
  await governor.must('set_policy', { per_call_cap: '3000' });
  expect((await anns.buy('overpriced')).code).toBe('PER_CALL_CAP_EXCEEDED');
  expect((await anns.buy('summary')).code).toBe('RULE_DENIED');
});

describe('approval', () => {
  const approve = (governor: any, { data }: any) =>
    governor.ask('decide_approval', { attempt_id: data.attempt_id, decision: 'approve' });

  test("meets a guard's demand, and the purchase does not count against itself", async () => {
    const { governor, guard, anns, bobs } = await start();
    await guard('first', { template: 'first_purchase' });
    await guard('once', perHour(1));
    await guard('no-holds', {
      rule: "deny('Held') :- hold(_, _, _, _, _, _, _) ; budget(_, _, _, _, _, H, _), H > 0.",
    });
    const waiting = await anns.buy('summary');
    expect(waiting).toMatchObject({ code: 'APPROVAL_PENDING', budget: { held: '2000' } });
    expect(waiting.message).toContain('guard "first" asks for approval');
    expect((await approve(governor, waiting)).code).toBe('SETTLED');
    expect((await bobs.buy('summary')).code).toBe('SETTLED');
  });

  test('does not get past a guard that denies by then', async () => {
    const { governor, guard, anns, bobs } = await start();
    await guard('dear', { template: 'approval_above', parameters: { amount: '1999', agent_id: 'ann' } });
    await guard('once', perHour(1));
    expect((await bobs.buy('summary')).code).toBe('SETTLED');
    const waiting = [await anns.buy('summary', 'One.'), await anns.buy('summary', 'Two.')];
    const replies = await Promise.all(waiting.map((one) => approve(governor, one)));
    expect(new Set(replies.map(({ code }) => code))).toEqual(new Set(['RULE_DENIED', 'SETTLED']));
    expect(await anns.budget()).toMatchObject({ settled: '2000', held: '0' });
  });
});

test('purchases that race a counting guard, in two Governors on one ledger, never pass it', async () => {
  const { governor, guard, anns, bobs } = await start();
  const rule = "deny('Five in all') :- aggregate_all(count, purchase(_, _, _, _, _, _, _), N), N >= 5.";
  await guard('five', { rule });
  const elsewhere = await (await openTestGovernor({ dataDir: governor.dataDir })).as('ann').session();
  await Promise.all([anns, elsewhere].map((session) => session.buy('summary', `Warm ${session.id}.`)));

  const replies = await Promise.all(
    [anns, bobs, elsewhere].flatMap((session) =>
      [1, 2, 3, 4, 5].map((n) => session.buy('summary', `${session.id} ${n}.`)),
    ),
  );
  expect(replies.filter(({ code }) => code === 'SETTLED')).toHaveLength(3);
  expect(replies.filter(({ message }) => message?.includes('Five in all'))).toHaveLength(12);
});

test('a guard that is added between the check and the commit is heard', async () => {
  const { guard, ann, anns } = await start();
  await ann.ask('set_guard', { name: 'harmless', rule: "deny('Never') :- fail." });
  const buying = anns.buy('summary');
  // The first check has to start a process, which takes far longer than these turns.
  for (let turn = 0; turn < 5; turn++) await new Promise(setImmediate);
  const adding = guard('late', { rule: "deny('Late')." });
  expect((await buying).message).toContain('"late"');
  await adding;
});

test('the signer objects to a guard that was in force at the hold, and was not asked', () => {
  const books: any = { get: () => ({ guards: [{ name: 'hidden', seq: 5 }] }) };
  const objection = (ruledAt: number, order_seq: number) =>
    unaskedGuard(books, { order_seq } as any, { ...NO_RULING, seq: ruledAt })?.code;
  expect([objection(0, 9), objection(5, 9), objection(0, 4)]).toEqual(['RULE_DENIED', undefined, undefined]);
});

test('office hours follow the zone, across midnight too', async () => {
  let time = Date.parse('2027-07-02T00:00:00Z');
  const { guard, anns } = await start({ now: () => time });
  const parameters = { from: '22:00', until: '06:00', days: ['fri'], time_zone: 'Europe/Paris' };
  await guard('nights', { template: 'office_hours', parameters });
  for (const [at, code] of [
    ['02T01:00', 'RULE_DENIED'],
    ['02T19:59', 'RULE_DENIED'],
    ['02T20:00', 'SETTLED'],
    ['03T03:59', 'SETTLED'],
    ['03T04:00', 'RULE_DENIED'],
  ]) {
    time = Date.parse(`2027-07-${at}:00Z`);
    expect((await anns.buy('summary', at)).code, at).toBe(code);
  }
});

test('a blocked payee must be an address', async () => {
  const { governor, guard, anns } = await start();
  const payee = { name: 'odd', template: 'blocked_payee', parameters: { payee: "x', _, _) ; true. %" } };
  expect((await governor.ask('set_guard', payee)).message).toMatch(/payee must be a Solana or EVM address/);
  await guard('odd', { template: 'blocked_payee', parameters: { payee: ' sandbox-seller ' } });
  expect((await anns.buy('summary', 'More.')).code).toBe('RULE_DENIED');
});

test('check_guard says where a mistake is', async () => {
  const { governor } = await start();
  for (const [rule, line, column, says] of [
    ["deny('x') :-\n  proposed(A, B.", 2, 16, /./],
    ["deny('x') :-\n  true, halt.", 2, 9, /not allowed/],
    ["deny('x') :- true,\n failure(_, _).", 2, 2, /Write failure\(Id, Agent/],
    ["deny('x') :- blokced(_).", 1, 14, /blokced\/1 is not defined/],
    ['a.\ndeny(Agent) :- payment(_, Agent, _, _, _, _, _).', 2, 1, /Write the reason out/],
    ["deny('x').\npayment(a, b, c, d, e, f, g).", 2, 1, /Governor alone/],
    ["deny('x') :- proposed(_, _, _, vendor-summary, _, _, _).", 1, 32, /Write 'vendor-summary' in quotes/],
    ["deny('x') :- proposed(_, _, _, S, _, _, _),\n member(S, [a, gpt-4-mini]).", 2, 16, /'gpt-4-mini'/],
    ["deny('x') :- proposed(_, _, _, _, _, Amount, _),\n Amont > 5.", 2, 2, /Amont is used only once/],
    ["deny('x') :- proposed(_, _, _, _, Payee, _, _),\n hold(_, _, _, _, Paye, _, _).", 2, 19, /Paye is/],
    ["deny('x') :- proposed(_, _, mainet, _, _, _, _).", 1, 29, /Network is never mainet/],
    ["deny('x') :- proposed(_, _, _, _, acme, _, _).", 1, 35, /acme is not an address/],
    ['fine :- true.', 1, 1, /needs a clause/],
  ] as const) {
    const error = { line, column, message: expect.stringMatching(says) };
    expect(await governor.must('check_guard', { rule }), rule).toMatchObject({ valid: false, error });
    expect((await governor.ask('set_guard', { name: 'bad', rule })).code).toBe('INVALID_PROLOG');
  }
  for (const rule of [
    "deny('x') :- proposed(Agent, Session, N, 'vendor-summary', _Payee, Amount, Now), Amount > 3000-1.",
    "deny('x') :- proposed(A, _, _, _, _, Amount, _), member(A-Most, [ann-100]), Amount > Most.",
  ])
    expect(await governor.must('check_guard', { rule }), rule).toMatchObject({ valid: true });
  const fact = { namespace: 'guards', facts: ['blocked(vendor-summary).'] };
  expect((await governor.ask('logic_remember', fact)).message).toMatch(/'vendor-summary' in quotes/);
});

test('a backtest judges each purchase by the ledger as it then stood', async () => {
  const clock = skippingClock();
  const { governor, anns } = await start({ now: clock.now });
  const ids = [];
  for (const [index, minutes] of [0, 1, 1, 120, 1, 1].entries()) {
    clock.skip(minutes * MINUTE_MS);
    ids.push((await anns.buy('summary', `Text ${index}.`)).data.attempt_id);
  }
  const blocked = async (terms: object) => {
    const { findings, checked } = await governor.must('backtest_guard', terms);
    expect(checked).toBe(6);
    return findings.map(({ attempt, verdict, facts }: any) => [attempt.attempt_id, verdict, facts.length]);
  };
  expect(await blocked(perHour(2))).toEqual([
    [ids[5], 'deny', 3],
    [ids[2], 'deny', 3],
  ]);
  expect(await blocked({ template: 'first_purchase' })).toEqual([[ids[0], 'require_approval', 1]]);
  expect((await governor.must('list_guards')).guards).toEqual([]);
});

describe("nothing loosens the operator's guard", () => {
  test('that an agent can call', async () => {
    const { governor, guard, ann, anns } = await start();
    await governor.must('logic_assert', { namespace: 'guards', facts: ['trusted(bob)'] });
    await guard('strangers', {
      rule: "deny('Not trusted') :- proposed(A, _, _, _, _, _, _), \\+ trusted(A).",
    });
    const [{ handle }] = (await governor.must('logic_reflect', { namespace: 'guards' })).facts;
    await governor.must('logic_share', { namespace: 'guards', readers: ['*'] });

    const theirs = { namespace: 'guards', agent_id: 'operator' };
    for (const [tool, input, code] of [
      ['logic_assert', { namespace: 'guards', facts: ['trusted(ann)'] }, 'OK'],
      ['logic_constrain', { namespace: 'guards', rule: 'trusted(_).' }, 'OK'],
      ['logic_share', { namespace: 'guards', readers: ['*'] }, 'OK'],
      ['logic_assert', { facts: ['proposed(bob, s, n, s, p, 1, 1)'] }, 'INVALID_PROLOG'],
      ['logic_query', { query: 'assertz(trusted(ann))' }, 'INVALID_PROLOG'],
      ['logic_forget', { namespace: 'guards', handles: [handle, 'guard:strangers'] }, 'OK'],
      ['remove_guard', { name: 'strangers' }, 'UNKNOWN_GUARD'],
      ['set_guard', { name: 'strangers', rule: "deny('Never') :- fail." }, 'OK'],
      ['remove_guard', { name: 'strangers', agent_id: 'operator' }, 'FORBIDDEN'],
      ['remove_guard', { name: 'strangers' }, 'OK'],
      ['logic_assert', { ...theirs, facts: ['trusted(ann)'] }, 'FORBIDDEN'],
      ['logic_statement', { ...theirs, statement: 'trusted(ann).' }, 'FORBIDDEN'],
      ['logic_import', { ...theirs, content: 'trusted(ann).' }, 'FORBIDDEN'],
      ['logic_constrain', { ...theirs, rule: 'trusted(_).' }, 'FORBIDDEN'],
      ['logic_forget', { ...theirs, handles: ['guard:strangers'] }, 'FORBIDDEN'],
    ] as const) {
      expect((await ann.ask(tool, input)).code, JSON.stringify([tool, input])).toBe(code);
      expect((await anns.buy('summary')).message).toContain('Not trusted');
    }
  });

  test("by a flood, which stops only the flooder's purchases", async () => {
    const clock = skippingClock();
    const { guard, anns, bobs } = await start({ now: clock.now });
    await guard('haggler', { rule: "deny('Haggled') :- refusal(_, _, _, _, _, 'PRICE_CHANGED', _)." });
    await anns.buy('price-change');
    expect((await anns.buy('summary')).message).toContain('Haggled');

    await Promise.all(Array.from({ length: 5001 }, (_, n) => anns.buy('nothing', `Flood ${n}.`)));
    expect(await anns.buy('summary')).toMatchObject({
      code: 'RULE_DENIED',
      message: expect.stringContaining('HISTORY_INCOMPLETE'),
    });
    expect((await bobs.buy('summary')).code).toBe('SETTLED');
    clock.skip(24 * 60 * MINUTE_MS);
    expect((await anns.buy('summary')).code).toBe('SETTLED');
  });

  test('without the passphrase', async () => {
    const { governor, guard, ann } = await start();
    const sealed = { passphrase: PASSPHRASE };
    await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
    await governor.must('logic_assert', { namespace: 'guards', facts: ['blocked(x)'], tag: 'list' }, sealed);
    await guard('list', { rule: BLOCKLIST });
    await ann.ask('set_guard', { name: 'own', rule: "deny('No')." });
    for (const [tool, input] of [
      ['set_guard', { name: 'list', rule: "deny('Never') :- fail." }],
      ['logic_assert', { namespace: 'guards', facts: ['blocked(y)'] }],
      ['logic_forget', { namespace: 'guards', tag: 'list' }],
      ['logic_forget', { handles: ['guard:list'] }],
      ['logic_assert', { agent_id: 'ann', facts: ['go(now)'] }],
      ['remove_guard', { name: 'own', agent_id: 'ann' }],
    ] as const) {
      expect((await governor.ask(tool, input)).code, tool).toBe('PASSPHRASE_REQUIRED');
      await governor.must(tool, input, sealed);
    }
    expect(await governor.must('list_guards')).toEqual({ guards: [], facts: ['blocked(y)'] });
    await governor.must('verify_audit');
  });

  test('in an edited file, on a public network', async () => {
    const { governor, session, seller, asOperator, balanceOf } = await startDevnet();
    const facts = [{ predicate: 'blocked', args: [seller.payTo] }];
    await governor.must('logic_assert', { namespace: 'guards', facts }, asOperator);
    await governor.must('set_guard', { name: 'list', rule: BLOCKLIST });

    edit(join(governor.dataDir, 'facts.sqlite3'), 'DELETE FROM entries');
    expect((await session.buy('seller')).message).toContain(`blocked(`);

    edit(join(governor.dataDir, 'ledger.sqlite3'), 'DELETE FROM guards');
    expect((await session.buy('seller')).message).toMatch(/not signed|frozen/);
    expect((await session.buy('seller', 'Other.')).code).toBe('FROZEN');
    expect(await balanceOf(seller.payTo)).toBe(0n);
  });
});

test("a guard that fails refuses, and one agent's runaways fail no purchase of another", async () => {
  const { governor, guard, ann, bob, anns, bobs } = await start();
  await guard('flaky', { template: 'vendor_failures' });
  await bob.ask('set_guard', { name: 'own', ...perHour(100) });
  expect((await ann.ask('set_guard', { name: 'spin', rule: RUNAWAY })).data.warning).toMatch(/trial/);

  const [query, own, ...others] = await Promise.all([
    ann.ask('logic_query', { query: 'between(1, 1000000000, _), fail' }),
    anns.buy('summary'),
    ...[1, 2, 3].map((n) => bobs.buy('summary', `Text ${n}.`)),
  ]);
  expect(query.ok).toBe(false);
  expect(own).toMatchObject({
    code: 'RULE_DENIED',
    message: expect.stringContaining('own guard "spin" could not'),
  });
  expect(others.map(({ code }) => code)).toEqual(['SETTLED', 'SETTLED', 'SETTLED']);

  await guard('broken', { rule: "deny('x') :- payment(_, Agent, _, _, _, _, _), Agent > 1." });
  await ann.ask('remove_guard', { name: 'spin' });
  const refused = await anns.buy('summary');
  expect(refused.message).toMatch(/"broken" could not be checked/);
  expect(refused.message).not.toContain('bob');
  expect(governor.logged.join()).toContain('"broken"');
});

test('after a restart, a guard counts a long history that upkeep is still reading', async () => {
  const first = await openTestGovernor();
  await first.must('set_policy', ROOMY);
  const session = await (await first.addAgent()).session();
  await Promise.all(Array.from({ length: 1500 }, (_, index) => session.buy('summary', `Text ${index}.`)));
  await first.must('set_guard', {
    name: 'few',
    template: 'purchases_per_hour',
    parameters: { at_most: 1501 },
  });
  await first.close();

  const restarted = await openTestGovernor({ dataDir: first.dataDir, isDaemon: true });
  const { buy } = await restarted.as('buyer').session();
  expect([(await buy('summary', 'Last.')).code, (await buy('summary', 'Over.')).code]).toEqual([
    'SETTLED',
    'RULE_DENIED',
  ]);
  expect(restarted.logged).toEqual([]);
});
