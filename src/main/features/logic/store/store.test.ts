import { readdirSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { HOME, openLogic } from '../../../../../test/support/logic.ts';
import { EVERY_AGENT, type Filter } from '../types.ts';

const fact = (name: string, ...args: any[]) => ({ name, args });
const texts = (entries: { text: string }[]) => entries.map(({ text }) => text);

test('reading makes no file', async () => {
  const logic = openLogic();
  expect([
    await logic.list(HOME),
    await logic.count(HOME),
    await logic.worlds(),
    await logic.ask('entity(X)'),
  ]).toEqual([[], 0, [], []]);
  expect(readdirSync(logic.dataDir)).toEqual([]);
});

test('what is identical is stored once in each world, and outlives the process', async () => {
  const first = openLogic();
  const before = await first.write(HOME, {
    facts: [fact('p', 'a', 1)],
    rules: [{ text: 'q(X) :- p(X, _).' }],
  });
  await first.close();

  const logic = openLogic({ dataDir: first.dataDir });
  const again = await logic.consult('p("a", 1). q(Y):-p(Y,_). p(a, "1").');
  expect(again.entries.map(({ isNew }) => isNew)).toEqual([false, false, true]);
  expect(again.entries[1]).toEqual({ ...before.entries[1], isNew: false });
  const elsewhere = await logic.consult('p(a, 1).', { ...HOME, owner: 'bob' });
  expect(elsewhere.entries[0]!.handle).not.toBe(before.entries[0]!.handle);
  expect(await logic.worlds('ada')).toMatchObject([{ ...HOME, facts: 2, rules: 1, quarantined: 0 }]);
});

test('filters select, count and page alike', async () => {
  const logic = openLogic();
  const { entries } = await logic.write(HOME, {
    facts: [fact('p', 'a'), { ...fact('p', 'b'), tag: 'own' }, fact('q', 'a', '100%')],
    rules: [{ text: 'r(X) :- p(X).' }],
    tag: 'all',
  });
  await logic.setStatus(HOME, [entries[1]!.handle], 'quarantined');
  const cases: [Filter, number[]][] = [
    [{}, [3, 2, 1, 0]],
    [{ kind: 'rule' }, [3]],
    [{ kind: 'fact', status: 'active' }, [2, 0]],
    [{ predicate: 'p/1' }, [1, 0]],
    [{ subject: 'a' }, [2, 0]],
    [{ subject: 'a', predicate: 'q/2', tag: 'all' }, [2]],
    [{ tag: 'own' }, [1]],
    [{ status: 'quarantined' }, [1]],
    [{ containing: '%' }, [2]],
    [{ handles: [entries[3]!.handle, 'nothing'] }, [3]],
    [{ handles: [] }, []],
  ];
  for (const [filter, found] of cases) {
    expect(texts(await logic.list(HOME, filter))).toEqual(found.map((index) => entries[index]!.text));
    expect(await logic.count(HOME, filter)).toBe(found.length);
  }
  expect(texts(await logic.list(HOME, {}, { before: entries[2]!.seq, limit: 1 }))).toEqual(['p(b).']);
  expect((await logic.predicates(HOME)).map(({ count }) => count)).toEqual([1, 1, 1]);
});

test("a handle removes nothing from another's world", async () => {
  const logic = openLogic();
  const handles = (await logic.consult('p(a).')).entries.map(({ handle }) => handle);
  const other = { ...HOME, owner: 'bob' };
  expect((await logic.write(other, { remove: { handles } })).removed).toEqual([]);
  expect(await logic.setStatus(other, handles, 'quarantined')).toEqual([]);
  expect((await logic.write(HOME, { remove: { handles } })).removed).toEqual(handles);
});

test.each([
  [{ entries: 2 }, 'p(b). p(c). p(d).'],
  [{ rules: 1 }, 'q(_). r(_).'],
  [{ predicates: 1 }, 'q(a). r(a).'],
  [{ characters: 20 }, 'p(a_rather_long_name_indeed).'],
])('a write past %j changes nothing, and its neighbour in the commit stands', async (limits, text) => {
  const logic = openLogic({ limits });
  await logic.consult('p(a).');
  const refused = logic.write(HOME, { remove: {}, rules: [{ text }] });
  const neighbour = logic.consult('p(a).', { ...HOME, owner: 'bob' });
  await expect(refused).rejects.toMatchObject({ code: 'FACT_LIMIT' });
  await neighbour;
  expect([texts(await logic.list(HOME)), (await logic.worlds()).length]).toEqual([['p(a).'], 2]);
});

test.each([
  [fact('Bad name', 1), 'lower-case letter'],
  [fact('length', 'a', 1), 'length/2 is built in'],
  [fact('called', 'x'), 'Governor alone states called/1'],
  [fact('p', 2 ** 53), 'Give it as text'],
  [fact('p', [Number.NaN]), 'not exact'],
  [fact('p', 'x'.repeat(20_000)), 'longer than 16384 characters'],
])('bad fact %# spoils the whole write', async (bad, message) => {
  const logic = openLogic({ reserved: ['called/1'] });
  await expect(logic.write(HOME, { facts: [fact('p', 1), bad] })).rejects.toThrow(message);
  expect(await logic.count(HOME)).toBe(0);
});

test('recorded facts keep duplicates, and only the newest', async () => {
  const logic = openLogic({ reserved: ['called/1'] });
  expect(await logic.ask('called(X)')).toEqual([]);
  for (const value of [1, 2, 3, 3]) logic.record(HOME, [fact('called', value)], 3);
  expect(await logic.ask('findall(_X, called(_X), All)')).toEqual([{ All: [2, 3, 3] }]);

  const heard = vi.fn();
  logic.subscribe(heard);
  logic.record(HOME, [fact('called', 4)], 3);
  await vi.waitFor(() => expect(heard).toHaveBeenCalled(), 30_000);
  expect(await logic.ask('findall(_X, called(_X), All)')).toEqual([{ All: [3, 3, 4] }]);
});

test('only a query that may read recorded facts waits for their commit', async () => {
  const logic = openLogic({ reserved: ['called/1'] });
  await logic.ask('true');
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  logic.record(HOME, [fact('called', 1)]);
  vi.useRealTimers();
  await logic.ask('other(X)', { reads: new Set(['other/1']) });
  expect((await logic.changesSince(0)).changes).toEqual([]);
  expect(await logic.ask('called(X)', { reads: new Set(['called/1']) })).toEqual([{ X: 1 }]);
});

test('the change feed names what another connection changed', async () => {
  const reader = openLogic();
  const writer = openLogic({ dataDir: reader.dataDir });
  await writer.consult('p(1). q(1).');
  const { cursor } = await reader.changesSince(0);
  await writer.write(HOME, { remove: { predicate: 'p/1' }, rules: [{ text: 'q(1). r(_).' }] });
  const latest = await reader.changesSince(cursor);
  expect(latest.changes).toEqual([
    { ...HOME, predicate: 'p/1', kind: 'fact', added: false, removed: true, seq: 3 },
    { ...HOME, predicate: 'r/1', kind: 'rule', added: true, removed: false, seq: 4 },
  ]);
  expect((await reader.changesSince(latest.cursor)).changes).toEqual([]);
});

test('a world is shared with those last named', async () => {
  const logic = openLogic();
  await logic.share(HOME, ['bob']);
  expect([await logic.sharedWith('bob'), await logic.sharedWith('eve'), await logic.readersOf(HOME)]).toEqual(
    [[HOME], [], ['bob']],
  );
  await logic.share(HOME, [EVERY_AGENT]);
  expect([await logic.sharedWith('eve'), await logic.sharedWith('ada')]).toEqual([[HOME], []]);
  await logic.share(HOME, []);
  expect(await logic.sharedWith('bob')).toEqual([]);
});
