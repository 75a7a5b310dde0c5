import { expect, test } from 'vitest';
import { identityOf, keysOf } from '../src/main/core/ledger/token-keys.ts';
import { parseChange } from '../src/main/core/ledger/changes.ts';
import { createCoreLedger } from '../src/main/core/ledger/ledger.ts';
import { delegate, MOST_ADDED_IN_A_DAY, MOST_DESCENDANTS } from '../src/main/core/ledger/rules/delegation.ts';
import { createGate } from '../src/main/core/gate/gate.ts';
import { permissionsOf, tightenings } from '../src/main/core/restore/tightenings.ts';
import { createHistory } from '../src/main/features/logic/ledger/history.ts';
import { createFactIndex } from '../src/main/features/logic/ledger/fact-index.ts';
import { forecastOf } from '../src/main/features/runway/budget-and-runway.ts';
import { digestOf } from '../src/main/platform/digest.ts';
import { bareLedger, SEAL } from './support/bare-ledger.ts';

const DAY_MS = 24 * 3_600_000;

async function family(grandparent = {}) {
  const bare = await bareLedger();
  await bare.add('top', grandparent);
  await bare.add('middle', { parent: 'top' });
  await bare.add('child', { parent: 'middle' });
  return { ...bare, session: await bare.start('child') };
}

test('a budget is a total that no new session or day renews', async () => {
  const { ledger, add, start, reserve, clock } = await bareLedger();
  await add('night', { budget: 5000n });
  await ledger.settle({ attemptId: (await reserve(await start('night'), 3000n)).id, receipt: 'r' });
  clock.now += 3 * DAY_MS;

  const session = await start('night');
  expect((await reserve(session, 2001n)).code).toBe('BUDGET_EXCEEDED');
  expect((await reserve(session, 2000n)).status).toBe('AUTHORIZING');
  expect((await reserve(session, 1n)).code).toBe('BUDGET_EXCEEDED');
});

test('a purchase counts against every ancestor, and a release frees them all', async () => {
  const { ledger, start, reserve, session, totalsOf } = await family({ budget: 5000n });
  const held = await reserve(session, 4000n);
  for (const name of ['top', 'middle', 'child']) expect((await totalsOf('agent', name)).held).toBe(4000n);
  expect((await totalsOf('wallet', 'sandbox')).held).toBe(4000n);
  expect(await reserve(await start('middle'), 2000n)).toMatchObject({
    code: 'BUDGET_EXCEEDED',
  });
  await ledger.changeGrant({ name: 'middle', budget: null });
  expect((await reserve(await start('middle'), 2000n)).reason).toContain('shares with agent "top"');

  await ledger.release({ attemptId: held.id, code: 'PAYMENT_EXPIRED', reason: '' });
  expect((await reserve(await start('top'), 5000n)).status).toBe('AUTHORIZING');
});

test.each([
  ['AGENT_REVOKED', (ledger) => ledger.revokeAgent('top')],
  ['AGENT_EXPIRED', (ledger) => ledger.changeGrant({ name: 'top', expires_at: 1 })],
  [
    'AGENT_SUSPENDED',
    (ledger) => ledger.commit((books) => books.record({ kind: 'AGENT_SUSPENDED', data: { name: 'top' } })),
  ],
  ['NETWORK_NOT_GRANTED', (ledger) => ledger.changeGrant({ name: 'top', networks: [] })],
  ['UNKNOWN_SERVICE', (ledger) => ledger.changeGrant({ name: 'top', services: [] })],
  ['PER_CALL_CAP_EXCEEDED', (ledger) => ledger.changeGrant({ name: 'top', per_call_cap: 1n })],
  ['SESSION_CAP_EXCEEDED', (ledger) => ledger.changeGrant({ name: 'top', session_cap: 1n })],
  ['AGENT_CAP_EXCEEDED', (ledger) => ledger.changeGrant({ name: 'top', daily_cap: 1n })],
])('an ancestor binds its descendants at once: %s', async (code, tighten) => {
  const { ledger, reserve, session } = await family();
  const purchase = await reserve(session, 1000n);
  await tighten(ledger);
  expect((await reserve(session, 1000n)).code).toBe(code);
  const ruling = { seq: 0, counted: [], refusal: null, approval: null };
  expect((await ledger.signingCheck({ purchase, builtIn: true, ruling })).refusal?.code).toBe(code);
});

test("a revoked agent's descendants lose their tokens, and it gets no new child", async () => {
  const { ledger, add, tokenOf } = await family();
  await ledger.revokeAgent('top');
  expect((await ledger.agentWithToken(digestOf(tokenOf('child'))))?.refusal?.code).toBe('AGENT_REVOKED');
  expect(await ledger.revokedAmong(['child', 'nobody'])).toEqual(['child']);
  await expect(add('late', { parent: 'middle' })).rejects.toMatchObject({ code: 'AGENT_REVOKED' });
  await expect(add('orphan', { parent: 'nobody' })).rejects.toMatchObject({ code: 'UNKNOWN_AGENT' });
});

test.each([
  [{ budget: 5001n }, { budget: 1n }],
  [{ budget: null }, { budget: 0n }],
  [{ overrides_policy: true }, { overrides_policy: false }],
  [{ monthly_cap: 6n }, { monthly_cap: 4n }],
  [{ providers: ['a', 'b'] }, { providers: [] }],
  [{ tools: null }, { tools: [] }],
  [{ default_network: 'devnet' }, { default_network: 'local', tags: ['night'] }],
])('%o needs the seal, and %o does not', async (looser: any, tighter: any) => {
  const { ledger, setPassphrase } = await family({
    budget: 5000n,
    monthly_cap: 5n,
    providers: ['a'],
    tools: ['a'],
  });
  await setPassphrase();
  await expect(ledger.changeGrant({ name: 'top', ...looser })).rejects.toMatchObject({
    code: 'PASSPHRASE_REQUIRED',
  });
  expect(await ledger.changeGrant({ name: 'top', ...tighter })).toMatchObject(tighter);
  expect(await ledger.changeGrant({ name: 'top', ...looser }, SEAL.sign)).toMatchObject(looser);
});

test("a child needs no seal, and cannot be added or altered without its parent's token", async () => {
  const { ledger, add, setPassphrase } = await family({ budget: 5000n });
  await setPassphrase();
  await add('honest', { parent: 'top', budget: 10n });
  const [entry] = await ledger.lists.entries({}, { before: undefined, limit: 1 });
  expect(entry).toMatchObject({ kind: 'AGENT_ADDED', seal: null });

  const { data }: any = parseChange(entry!);
  const forgeries = [
    { name: 'forged', ...identityOf('mine') },
    { name: 'forged', ...identityOf('mine'), signature: undefined },
    { grant: { ...data.grant, budget: 5000n } },
    { parent: 'middle' },
  ];
  const refused = { code: 'PASSPHRASE_REQUIRED' };
  for (const forged of forgeries) {
    const change = { kind: 'AGENT_ADDED', data: { ...data, ...forged } };
    await expect((ledger as any).commit((books) => books.record(change))).rejects.toMatchObject(refused);
  }
  const asked = { parent: 'top', label: 'thief', amount: 1n, expires_at: null, salt: 's' };
  await expect(ledger.delegate({ ...asked, keys: keysOf('a guess') })).rejects.toMatchObject(refused);
});

test.each([
  ['Pacific/Kiritimati', '2027-03-31T10:00:00Z'],
  ['Asia/Kathmandu', '2027-03-31T18:15:00Z'],
  ['UTC', '2027-04-01T00:00:00Z'],
  ['America/Los_Angeles', '2027-04-01T07:00:00Z'],
  ['Etc/GMT+12', '2027-04-01T12:00:00Z'],
])('in %s, the monthly caps renew at %s', async (time_zone, turn) => {
  const { ledger, clock, add, start, reserve } = await bareLedger();
  await ledger.setPolicy({ network: 'sandbox', time_zone, wallet_monthly_cap: 7000n });
  await add('capped', { monthly_cap: 5000n });
  await add('other');
  const [capped, other] = [await start('capped'), await start('other')];
  const spend = async (session, amount) => {
    const { id, status, reason } = await reserve(session, amount);
    if (status !== 'DENIED') await ledger.settle({ attemptId: id, receipt: 'r' });
    return reason;
  };
  clock.now = Date.parse('2027-03-02T00:00:00Z');
  await spend(capped, 3000n);
  clock.now = Date.parse(turn) - 1;
  await spend(capped, 2000n);
  expect(await spend(capped, 1n)).toContain(
    `agent's monthly cap of 0.005. A new session will not help: wait until ${turn.slice(0, -1)}`,
  );
  expect(await spend(other, 2001n)).toContain("0.002 is left of the wallet's monthly cap");

  clock.now += 1;
  expect(await spend(capped, 5000n)).toBeNull();
  clock.now += 29 * DAY_MS;
  expect((await reserve(capped, 1n)).code).toBe('MONTHLY_CAP_EXCEEDED');
  expect((await ledger.sessionState(other)).budget).toMatchObject({
    spendable: '2000',
    limited_by: 'wallet_monthly_cap',
  });
});

test('a tree has a bounded number of active members, and an ended one makes room', async () => {
  const { ledger, add } = await family();
  await Promise.all(
    Array.from({ length: MOST_DESCENDANTS - 2 }, (_, n) => add(`worker-${n}`, { parent: 'child' })),
  );
  await expect(add('extra', { parent: 'top' })).rejects.toMatchObject({ code: 'LIMIT_REACHED' });
  await ledger.revokeDelegation({ parent: 'top', name: 'child' });
  expect((await add('extra', { parent: 'top' })).root).toBe('top');
});

test('a tree adds a bounded number of children in a day, whether or not they have ended', async () => {
  const { store, ledger } = await family();
  await ledger.revokeDelegation({ parent: 'top', name: 'middle' });
  const asked = {
    parent: 'top',
    keys: keysOf('token of top'),
    label: 'next',
    amount: 1n,
    expires_at: null,
    salt: 's',
  };
  // As if all but these two had come and gone.
  const addAfter = (ms: number) =>
    createCoreLedger(store).commit((books: any) => {
      const tree = books.get('trees', 'top');
      const full = { ...tree, joined: tree.joined + MOST_ADDED_IN_A_DAY - 2 };
      const get = (table, key) => (table === 'trees' ? full : books.get(table, key));
      const [head, record] = [() => books.head(), (...args) => books.record(...args)];
      return delegate({ now: books.now + ms, get, head, record } as any, asked);
    });
  await expect(addAfter(DAY_MS - 1)).rejects.toThrow(/10000 children in a day/);
  expect((await addAfter(DAY_MS)).child.name).toBe('next');
});

test('a restore goes back to the lower budget', async () => {
  const { ledger, store } = await family({ budget: 5000n });
  const backup = await permissionsOf(store);
  await ledger.changeGrant({ name: 'top', budget: null, overrides_policy: true, providers: ['a'] });
  expect(tightenings(await permissionsOf(store), backup)).toMatchObject([
    { change: { data: { name: 'top', grant: { budget: 5000n, overrides_policy: false, providers: [] } } } },
  ]);
});

test.each([0n, 1300n, 4000n, 6500n])(
  'a hold of 4000 that settles for %s counts that everywhere',
  async (taken) => {
    const { ledger, session: sessionId, totalsOf } = await family({ budget: 50_000n });
    let heldWhileSending;
    const rail: any = {
      quote: async () => ({ amount: 4000n, metered: true, payTo: 'seller', terms: '' }),
      prepare: async ({ attemptId }) => ({ id: attemptId, payer: 'wallet' }),
      async send() {
        heldWhileSending = (await totalsOf('wallet', 'sandbox')).held;
        return { goods: { mediaType: 'text/plain', body: Buffer.from('goods') }, problem: null };
      },
      confirm: async () => ({ state: 'settled', receipt: 'r', amount: taken }),
    };
    const service = { id: 'metered', network: 'sandbox', payTo: 'seller', maxAmount: 4000n, endpoint: null };
    const gate = createGate({
      ledger,
      openNetwork: async () => ({ rail, builtIn: [service] }),
      signer: { assertUnlocked() {}, signHeld: async () => new Uint8Array() },
      underGuards: (commit) => commit(undefined),
      newId: () => 'attempt',
    } as any);
    const { purchase, state } = await gate.purchase({
      sessionId,
      ownerId: 'child',
      mayPayRealMoney: true,
      serviceId: 'metered',
      input: {},
      idempotencyKey: null,
    });

    expect(heldWhileSending).toBe(4000n);
    expect(purchase).toMatchObject({ status: 'SETTLED', max_amount: 4000n, amount: taken });
    expect(state.budget).toMatchObject({ settled: `${taken}`, held: '0', available: `${100_000n - taken}` });
    const { accounts } = await ledger.agentLimits('sandbox', 'child');
    const limits = [
      ...accounts,
      await ledger.accountState({ kind: 'payee', network: 'sandbox', name: 'seller' }),
    ].flatMap((one) => one.limits);
    expect(limits.map(({ used }) => used)).toEqual(Array(7).fill(taken));
    expect(forecastOf(state).observed.samples.get('metered')?.sum).toBe(taken);
    expect(await ledger.lists.spending('sandbox', 0, { after: 0, before: 100 })).toMatchObject([
      { amount: taken },
    ]);

    const facts = createFactIndex({} as any, () => {});
    await createHistory(ledger.lists, facts).advance((await ledger.head()).seq);
    for (const predicate of ['purchase/7', 'payment/7'] as const)
      expect(
        facts
          .of(predicate, 'child', 'sandbox')
          .all()
          .map(({ fact }) => fact.args[5]),
      ).toEqual([Number(taken)]);
    facts.close();
  },
);

test('a fixed price never counts for less, whatever a verdict or an entry says', async () => {
  const { ledger, reserve, session } = await family();
  const held = await reserve(session, 4000n);
  const data = {
    attempt_id: held.id,
    service_id: 'thing',
    amount: 0n,
    receipt: 'r',
    goods_type: null,
    reason: null,
  };
  await expect(
    (ledger as any).commit((books) => books.record({ kind: 'SETTLED', data }, held)),
  ).rejects.toMatchObject({ code: 'LEDGER_TAMPERED' });
  expect((await ledger.settle({ attemptId: held.id, receipt: 'r', amount: 1n })).purchase.amount).toBe(4000n);
});
