import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { restoreBackup } from '../src/main/features/backup/restore/restore.ts';
import { CONTEXT, openGoverned } from './support/governance.ts';
import { openTestGovernor, PASSPHRASE } from './support/governor.ts';
import { scratchDirectory } from './support/scratch.ts';

const vendor = (body = '') => `{ vendor: { ${body} } }`;
const value = (type, cardinality = 'one') =>
  vendor(`properties: { p: { type: ${type}, cardinality: ${cardinality} } }`);
const reference = (target) => vendor(`relationships: { p: { target: ${target}, cardinality: one } }`);
const renamed = (body = '') => `{ seller: { former_names: [vendor], ${body} } }`;

const LOSSY = [
  ['a type removed', vendor(), '{}'],
  ['a type observed but undeclared', '{}', '{}'],
  ['a label removed', vendor('labels: [a]'), vendor()],
  ['a property removed', value('int'), vendor()],
  ['a relationship removed', reference('a'), vendor()],
  ['list to set', value('int', 'list'), value('int', 'set')],
  ['set to optional', value('int', 'set'), value('int', 'optional')],
  ['optional to one', value('int', 'optional'), value('int')],
  ['a value made a reference', value('any'), reference('any')],
  ['a reference made a value', reference('any'), value('any')],
  ['a target changed', reference('a'), reference('b')],
  ['long to int', value('long'), value('int')],
  ['int to double', value('int'), value('double')],
  ['int to string', value('int'), value('string')],
  ['int to Long', value('int'), value('Long')],
  ['a type renamed with no former name', vendor(), '{ seller: {} }'],
  ['a type renamed that also loses a property', value('int'), renamed()],
  [
    'a property renamed and narrowed',
    value('long'),
    vendor('properties: { q: { type: int, former_names: [p] } }'),
  ],
  ['a former name retired that facts still use', renamed(), '{ seller: {} }'],
  ['a loss under a qualified name', '{ a.vendor: { labels: [a] } }', '{ a.vendor: {} }'],
];
const HARMLESS = [
  ['a type added', vendor(), '{ vendor: {}, service: {} }'],
  ['a label added', vendor(), vendor('labels: [a]')],
  ['a property added', vendor(), value('int')],
  ['a type renamed', vendor(), renamed()],
  ['a target renamed', reference('vendor'), renamed('relationships: { p: seller }')],
  ['a property renamed', value('int'), vendor('properties: { q: { type: int, former_names: [p] } }')],
  ['one to optional', value('int'), value('int', 'optional')],
  ['optional to set', value('int', 'optional'), value('int', 'set')],
  ['set to list', value('int', 'set'), value('int', 'list')],
  ['a former name added', vendor(), vendor('former_names: [a]')],
  ['a former name retired', vendor('former_names: [a]'), vendor()],
  ['int to long', value('int'), value('long')],
  ['float to double', value('float'), value('double')],
  ['Integer to Long', value('Integer'), value('Long')],
  ['Float to Double', value('Float'), value('Double')],
  ['a loss in another type', '{ vendor: {}, a: { labels: [a] } }', '{ vendor: {}, a: {} }'],
];

test.each([...LOSSY.map((row) => [4, ...row]), ...HARMLESS.map((row) => [0, ...row])])(
  'a sweep holds %i facts for %s',
  async (quarantined: any, _, before, after) => {
    const { declare, state, sweep } = await openGoverned();
    await state('context(mood, acme). metric(other, size, 1).');
    await declare(before);
    await sweep();
    await state(
      'metric(acme, size, 3). attribute(acme, type, vendor). relation(us, pays, acme). owes(us, acme, 5).',
    );
    await declare(after);
    expect(await sweep()).toMatchObject({ quarantined, conforming: 6 - quarantined });
  },
);

test('a release survives sweeps for the same change, and not for another', async () => {
  const { declare, state, sweep, held, must } = await openGoverned();
  const release = async () =>
    must('release_quarantined_proposition', { ...CONTEXT, proposition_id: (await held())[0].proposition_id });
  await state('relation(acme, is_a, vendor).');
  await declare(vendor('labels: [a]'));
  await sweep();
  await declare(vendor());
  await sweep();
  expect(await held()).toMatchObject([{ reason: 'The type "vendor" lost the label "a".' }]);
  await release();

  await declare('{}');
  expect(await sweep()).toMatchObject({ quarantined: 1 });
  expect(await sweep()).toMatchObject({ quarantined: 0, already_quarantined: 1 });
  await release();
  expect(await sweep()).toMatchObject({ quarantined: 0, released: 1 });
});

test('all that fit again are released at once, and the same change holds them again', async () => {
  const { declare, state, sweep, held, must, buyer } = await openGoverned();
  const releaseFitting = (input = {}) => must('release_fitting_facts', input);
  const reseller = '{ vendor: { labels: [a] }, reseller: {} }';
  await declare(vendor('labels: [a]'));
  await state('relation(acme, is_a, vendor). attribute(bolt, type, reseller). attribute(bolt, tier, 1).');
  await sweep();
  await declare(vendor());
  await sweep();
  expect(await releaseFitting()).toEqual({ fitting: 0, released: 0, still_held: 3 });

  await declare('{ vendor: {}, reseller: {} }');
  expect(await releaseFitting({ preview: true })).toEqual({ fitting: 2, released: 0, still_held: 1 });
  expect(await held()).toHaveLength(3);
  expect((await buyer.ask('release_fitting_facts')).code).toBe('FORBIDDEN');
  expect(await releaseFitting(CONTEXT)).toEqual({ fitting: 2, released: 2, still_held: 1 });
  expect((await buyer.ask('logic_query', { query: 'attribute(X, tier, 1)' })).data.results).toEqual([
    { X: 'bolt' },
  ]);

  await declare(reseller);
  expect(await releaseFitting()).toEqual({ fitting: 1, released: 1, still_held: 0 });
  await declare(vendor('labels: [a]'));
  expect(await sweep()).toMatchObject({ quarantined: 2 });
});

test('a check is marked as out of date once the facts or the schema change', async () => {
  const { declare, state, must } = await openGoverned();
  async function isStaleAfter(change: () => Promise<unknown>) {
    await must('run_drift_check');
    await change();
    const { contexts } = await must('get_governance');
    return contexts.find(({ context_id }) => context_id === CONTEXT.context_id).changed_since_check;
  }
  await state('attribute(acme, type, reseller).');
  expect(await isStaleAfter(() => state('other(fact).', { namespace: 'other' }))).toBe(false);
  expect(await isStaleAfter(() => state('attribute(bolt, type, vendor).'))).toBe(true);
  expect(await isStaleAfter(() => declare('{}'))).toBe(true);
});

test('an agent cannot lift a quarantine by stating, forgetting or importing the fact', async () => {
  const { buyer, state, sweep, held } = await openGoverned();
  const { handles } = await state('gadget(g).');
  await sweep();
  expect((await state('gadget(g).')).message).toMatch(/quarantine/);
  await buyer.ask('logic_forget', { handles });
  expect(await held()).toEqual([]);
  await buyer.ask('logic_import', { content: 'gadget(g).' });
  expect(await held()).toMatchObject([{ text: 'gadget(g).', reason: 'The type "gadget" is not declared.' }]);
});

test('a fact that is imported as quarantined is never in use, even for a moment', async () => {
  const { buyer, must, ask, held } = await openGoverned();
  const facts = [{ predicate: 'blocked', args: ['summary'], status: 'quarantined' }];
  const importing = buyer.ask('logic_import', { facts });
  for (let turn = 0; turn < 10; turn++) {
    await setImmediate();
    expect((await buyer.ask('logic_reflect', { summary_only: true })).data.summary).toEqual([]);
  }
  await importing;
  expect(await held()).toMatchObject([{ text: 'blocked(summary).' }]);

  await must('set_passphrase', { new_passphrase: PASSPHRASE });
  const forGuards = { namespace: 'guards', facts };
  expect((await ask('logic_import', forGuards)).code).toBe('PASSPHRASE_REQUIRED');
  await must('logic_import', forGuards, { passphrase: PASSPHRASE });
  expect((await must('list_guards')).facts).toEqual([]);
});

test("a held fact is hidden from an agent's guard and triggers, and the preview names both", async () => {
  const { buyer, state, sweep, must } = await openGoverned();
  const [namespace, context_id] = ['guards', 'buyer/guards'];
  await state('blocked(summary).', { namespace });
  await buyer.ask('set_guard', { name: 'no', rule: 'deny(no) :- blocked(_).' });
  await buyer.ask('governor_enable');
  const watch = { namespace, rule: 'seen(X) :- blocked(X).', trigger: { tool: 'logic_worlds' } };
  const matching = async () =>
    Number(/has (\d+) answer/.exec((await buyer.ask('logic_constrain', watch)).data.message)?.[1]);
  const session = await buyer.session();
  expect([await matching(), (await session.buy('summary', 'One.')).code]).toEqual([1, 'RULE_DENIED']);

  const { readers } = await must('preview_sweep', { context_id });
  expect(readers.map(({ kind, name }) => `${kind} ${name}`)).toEqual([
    'guard no',
    'trigger seen',
    'rule seen/1',
  ]);
  await sweep({ context_id });
  expect([await matching(), (await session.buy('summary', 'Two.')).code]).toEqual([0, 'SETTLED']);
});

test('each context has its own baseline, and the common one moves with the last', async () => {
  const { declare, state, sweep, must } = await openGoverned();
  const other = { context_id: 'buyer/a/b' };
  await state('vendor(a).');
  await state('vendor(a).', { namespace: 'a/b' });
  const first = await declare(vendor('labels: [a]'));
  await sweep();
  expect((await must('declared_schema_version')).swept_version_hash).toBeNull();
  await sweep(other);
  await declare(vendor());
  await sweep();
  expect((await must('declared_schema_version')).swept_version_hash).toBe(first.content_hash);
  expect(await must('run_drift_check')).toMatchObject({
    has_drift: false,
    has_any_change: true,
    declared_diff: { modified_entity_types: [{ type_name: 'vendor', removed_labels: ['a'] }] },
  });
  expect(await sweep(other)).toMatchObject({ quarantined: 1 });
});

test("a fact that the operator's guard reads is pinned, and moves only with the passphrase", async () => {
  const { buyer, must, ask, sweep } = await openGoverned();
  const guards = { context_id: 'operator/guards' };
  const blocked = { namespace: 'guards', facts: ['blocked(summary).'] };
  const fact = { ...guards, proposition_id: (await must('logic_assert', blocked)).handles[0] };
  await must('set_guard', { name: 'no', rule: 'deny(no) :- proposed(_, _, _, S, _, _, _), blocked(S).' });
  await must('set_agent', { name: 'buyer', governance: true });
  await must('set_passphrase', { new_passphrase: PASSPHRASE });
  const sealed = { passphrase: PASSPHRASE };
  const session = await buyer.session();
  const buy = async (text) => (await session.buy('summary', text)).code;

  expect(await sweep(guards, sealed)).toMatchObject({ protected: 1, quarantined: 0 });
  expect(await buy('One.')).toBe('RULE_DENIED');
  expect((await ask('unpin_fact', fact)).code).toBe('PASSPHRASE_REQUIRED');
  await must('unpin_fact', fact, sealed);
  expect((await must('preview_sweep', guards)).readers).toEqual([
    { kind: 'guard', name: 'no', reads: ['blocked/1'] },
  ]);
  expect((await ask('sweep_context', guards)).code).toBe('PASSPHRASE_REQUIRED');
  await sweep(guards, sealed);
  await must('logic_assert', blocked, sealed);
  expect(await buy('Two.')).toBe('SETTLED');

  expect((await buyer.ask('release_quarantined_proposition', fact)).code).toBe('FORBIDDEN');
  expect((await ask('release_quarantined_proposition', fact)).code).toBe('PASSPHRASE_REQUIRED');
  await must('release_quarantined_proposition', fact, sealed);
  expect(await buy('Three.')).toBe('RULE_DENIED');
  await must('verify_audit');
});

test('a sweep is refused for a mistyped context, or a schema other than the one previewed', async () => {
  const { state, declare, must, ask } = await openGoverned();
  await state('vendor(a).');
  const { version_hash } = await must('preview_sweep', CONTEXT);
  await declare('{}');
  expect((await ask('sweep_context', { ...CONTEXT, version_hash })).code).toBe('SCHEMA_CHANGED');
  expect((await ask('sweep_context', { context_id: 'buyer/defualt' })).code).toBe('UNKNOWN_NAMESPACE');
});

test('a killed sweep goes on where it stopped, even from a backup', async () => {
  const { buyer, dataDir, must, held } = await openGoverned();
  const facts = Array.from({ length: 2500 }, (_, value) => ({ entity: 'g', metric: 'size', value }));
  await buyer.ask('logic_assert', { facts: ['gadget(g).', ...facts] });
  await must('schedule_drift_checks', { every_minutes: 60 });
  const child = spawn(process.execPath, [join(import.meta.dirname, 'support/dying-sweep.ts'), dataDir]);
  expect(await once(child, 'exit')).toEqual([null, 'SIGKILL']);
  const state = await must('get_governance');
  expect(state.contexts).toMatchObject([
    { quarantined: 1000, sweep_unfinished: true, swept_version_hash: null },
  ]);

  const [path, elsewhere] = [join(scratchDirectory(), 'backup'), scratchDirectory()];
  await must('backup', { path });
  await restoreBackup(elsewhere, path);
  const restored = await openTestGovernor({ dataDir: elsewhere });
  expect(await restored.must('get_governance')).toEqual(state);
  expect((await restored.must('list_quarantined')).facts).toEqual(await held());
  expect(await restored.must('sweep_context', CONTEXT)).toMatchObject({
    resumed: true,
    quarantined: 2501,
    already_quarantined: 0,
  });
});
