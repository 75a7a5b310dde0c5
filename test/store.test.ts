// What every store must do. This file runs on SQLite and on PostgreSQL.
import { expect, inject, onTestFinished, test } from 'vitest';
import { copyLedger } from '../src/main/core/ledger/copy.ts';
import { createCoreLedger } from '../src/main/core/ledger/ledger.ts';
import { openPostgresStore } from '../src/main/core/ledger/postgres/postgres-store.ts';
import { addAgent } from '../src/main/core/ledger/rules/agents.ts';
import { existing } from '../src/main/core/ledger/rules/books.ts';
import { NOBODY } from '../src/main/core/ledger/journal.ts';
import { digestOf } from '../src/main/platform/digest.ts';
import { LAYOUTS } from '../src/main/core/ledger/sql/layouts.ts';
import {
  ledgerPath,
  openScratchStore,
  openSqliteStore,
} from '../src/main/core/ledger/sqlite/sqlite-store.ts';
import { newDatabase } from './support/postgres.ts';
import { scratchDirectory } from './support/scratch.ts';

/** Two connections to one new ledger. */
function twoLedgers() {
  const place = inject('isOnPostgres') ? newDatabase(inject('postgresUrl')) : ledgerPath(scratchDirectory());
  return [1, 2].map(() => {
    const store = inject('isOnPostgres')
      ? openPostgresStore({ url: place, schema: 'governor' }, { create: true, projections: [] })
      : openSqliteStore(place, Date.now, { create: true, projections: [] });
    const ledger = createCoreLedger(store);
    onTestFinished(() => ledger.close());
    return { ...ledger, store };
  });
}

const adding =
  (name, grant = {}) =>
  (books) =>
    addAgent(books, { name, kind: 'built_in', token_digest: null, grant });
const ALL = { after: 0, limit: 1000 };

test('each connection sees at once what the other committed, rows that it took for absent too', async () => {
  const [one, other] = twoLedgers();
  for (let round = 0; round < 6; round++) {
    const [writer, reader] = round % 2 ? [one, other] : [other, one];
    const find = () => reader.read((books) => [books.get('agents', `a${round}`)?.seq, books.head().seq]);
    expect(await find()).toEqual([undefined, round]);
    await writer.commit(adding(`a${round}`));
    expect(await find()).toEqual([round + 1, round + 1]);
    await expect(reader.commit(adding(`a${round}`))).rejects.toMatchObject({ code: 'AGENT_EXISTS' });
  }
});

test('commits from two connections are ordered, and a rule that throws spares those beside it', async () => {
  const ledgers = twoLedgers();
  const results = await Promise.allSettled(
    Array.from({ length: 100 }, (_, index) => ledgers[index % 2].commit(adding(`a${index >> 1}`))),
  );
  expect(results.filter(({ status }) => status === 'fulfilled')).toHaveLength(50);
  expect((await ledgers[0].lists.hashedEntries(ALL)).map(({ seq }) => seq)).toEqual(
    Array.from({ length: 50 }, (_, index) => index + 1),
  );
});

test('a read that needs one row to find the next ends, while another connection keeps committing', async () => {
  const [one, other] = twoLedgers();
  const names = Array.from({ length: 40 }, (_, index) => `a${index}`);
  await Promise.all(names.map((name) => one.commit(adding(name))));
  const reading = other.read((books) => names.map((name) => existing(books, 'agents', name).name));
  for (let index = 0; index < 20; index++) await one.commit(adding(`b${index}`));
  expect(await reading).toEqual(names);
});

test('a snapshot stands still', async () => {
  const [one, other] = twoLedgers();
  await one.commit(adding('before'));
  const snapshot = await one.snapshot();
  await other.commit(adding('after'));
  expect((await snapshot.lists.agents({}, ALL)).map(({ name }) => name)).toEqual(['before']);
  expect(await snapshot.view((source) => [source.load('agents', 'after'), source.head().seq])).toEqual([
    undefined,
    1,
  ]);
  await snapshot.close();
});

test('odd text, bytes and the largest amounts come back whole, keys in the order of their bytes', async () => {
  const [one, other] = twoLedgers();
  const keys = ['', '\0', '\0a', '\x01', '\x01\x01', '"{a,b}\\', 'B', 'NULL', 'a', 'é', '😀'];
  const rows = keys.map((key) => ({
    table: 'tokens',
    key,
    before: undefined,
    after: { agent_id: `${key}\0'?$1` },
  }));
  await one.store.transact(() => ({ rows, entries: [] }));
  expect(await other.lists.rows('tokens', null, 100)).toEqual(rows.map(({ key, after }) => [key, after]));
  expect(await other.read((books) => keys.map((key) => books.get('tokens', key)))).toEqual(
    rows.map(({ after }) => after),
  );

  const bytes = Buffer.from(Array.from({ length: 256 }, (_, index) => index));
  await one.commit((books) => books.note('BYTES', { text: '\0\ud800' }, NOBODY, bytes));
  await one.commit(adding('rich', { daily_cap: 2n ** 63n - 1n }));
  const copy = openScratchStore(Date.now, []);
  await copyLedger(other.store, copy);
  for (const store of [other.store, copy]) {
    expect(await store.lists.content(1)).toEqual(bytes);
    expect((await store.lists.hashedEntries(ALL))[0]).toMatchObject({
      content_digest: digestOf(bytes),
      data: '{"text":"\\u0000\\ud800"}',
    });
    expect(await store.view((source) => source.load('agents', 'rich').daily_cap)).toBe(2n ** 63n - 1n);
  }
});

test('searches ignore case and take no wildcard, and sums are exact', async () => {
  const [{ store, lists }] = twoLedgers();
  const blank = Object.fromEntries(Object.keys(LAYOUTS.purchases.columns).map((column) => [column, null]));
  const texts = {
    session_id: 's',
    agent_id: 'a',
    network: 'devnet',
    service_id: 'x',
    fingerprint: '',
    code: '',
    pay_to: 'p',
  };
  const paid = {
    ...blank,
    ...texts,
    status: 'SETTLED',
    max_amount: 2n ** 60n + 1n,
    amount: 2n ** 60n + 1n,
    metered: false,
    seen_amount: null,
    approved: false,
    dismissed: false,
  };
  const rows = ['Café 100% sure.', 'CAFÉ (é.*) a_b.', 'Plain axb.'].map((input_preview, index) => ({
    table: 'purchases',
    key: `p${index}`,
    after: { ...paid, id: `p${index}`, seq: index + 1, created_at: index * 3_000_000 + 1000, input_preview },
  }));
  await store.transact(() => ({ rows, entries: [] }));

  const span = { after: 0, before: 10 };
  const found = async (match) =>
    (await lists.matching('purchases', match, span, 10)).map(({ seq }) => seq).join('');
  const having = (word) =>
    found({ where: {}, text: { words: [word], columns: ['input_preview', 'reason'] } });
  expect(await Promise.all(['café', 'SURE', '%', 'a_b', 'É.*', 'é.x'].map(having))).toEqual([
    '21',
    '1',
    '1',
    '2',
    '2',
    '',
  ]);
  expect(await found({ where: { seq: [1, 3], status: ['SETTLED'], reason: null } })).toBe('31');
  expect((await lists.spending('devnet', 0, span)).map(({ at, amount }) => [at, amount]).toSorted()).toEqual([
    [0, 2n ** 61n + 2n],
    [3_600_000, 2n ** 60n + 1n],
  ]);
});

test('services can be listed by how their URL starts', async () => {
  const [ledger] = twoLedgers();
  const terms = { network: 'local', method: 'GET', allow_private: false, pay_to: 'p', other_payees: [] };
  const urls = {
    a: 'https://a.example/x',
    b: 'https://b.example/?https://a.example',
    c: 'https://a.example/y',
  };
  for (const [service_id, url] of Object.entries(urls))
    await ledger.approveService({
      ...terms,
      service_id,
      url,
      max_amount: 1n,
      description: '',
      input_schema: null,
    });

  const listed = async (start?) => (await ledger.lists.services(start)).map((one) => one.service_id).join('');
  expect([await listed(), await listed('https://a.example'), await listed('https://_')]).toEqual([
    'abc',
    'ac',
    '',
  ]);
});
