import { expect, onTestFinished, test } from 'vitest';
import { GovernorError } from '../../../shared/errors.ts';
import { createCoreLedger } from './ledger.ts';
import { addAgent } from './rules/agents.ts';
import { openScratchStore } from './sqlite/sqlite-store.ts';

/** A ledger whose commits are counted, and fail while `disk.full`. */
function watchedLedger() {
  const store = openScratchStore(Date.now, []);
  const disk = { commits: 0, full: false };
  const ledger = createCoreLedger({
    ...store,
    transact: (work) =>
      store.transact((source) => {
        const writes = work(source);
        if (disk.full) throw new GovernorError('STORAGE_UNAVAILABLE', 'The disk is full.');
        disk.commits += 1;
        return writes;
      }),
  });
  onTestFinished(() => ledger.close());
  const agents = async () =>
    (await ledger.lists.agents({}, { after: 0, limit: 1000 })).map(({ name }) => name);
  return { ledger, disk, agents };
}

const adding = (name) => (books) => addAgent(books, { name, kind: 'built_in', token_digest: null });

test('commands that arrive together share one commit, and each sees those before it', async () => {
  const { ledger, disk } = watchedLedger();
  const added = await Promise.all(
    Array.from({ length: 100 }, (_, index) => ledger.commit(adding(`a${index}`))),
  );
  expect(disk.commits).toBe(1);
  expect(added.map(({ seq }) => seq)).toEqual(Array.from({ length: 100 }, (_, index) => index + 1));
});

test('a command that throws leaves no row and no entry, and spares the others', async () => {
  const { ledger, agents } = watchedLedger();
  const results = await Promise.allSettled([
    ledger.commit(adding('first')),
    ledger.commit((books) => [adding('undone')(books), adding('first')(books)]),
    ledger.commit(adding('last')),
  ]);
  expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
  expect(await agents()).toEqual(['first', 'last']);
  expect((await ledger.lists.entries({}, { after: 0, limit: 10 })).map(({ seq }) => seq)).toEqual([1, 2]);
});

test('when the commit fails, nobody is told that it worked, and the ledger goes on afterwards', async () => {
  const { ledger, disk, agents } = watchedLedger();
  const heard = [];
  ledger.onCommit((entries) => heard.push(...entries));

  disk.full = true;
  const results = await Promise.allSettled([ledger.commit(adding('a')), ledger.commit(adding('b'))]);
  expect(results).toMatchObject([
    { reason: { code: 'STORAGE_UNAVAILABLE' } },
    { reason: { code: 'STORAGE_UNAVAILABLE' } },
  ]);
  expect([await ledger.read((books) => books.get('agents', 'a')), heard]).toEqual([undefined, []]);

  disk.full = false;
  await ledger.commit(adding('b'));
  expect(await agents()).toEqual(['b']);
});

test('a note costs no commit of its own when one is coming', async () => {
  const { ledger, disk } = watchedLedger();
  ledger.note('TOOL_RESULT', { tool: 'get_budget' }, { agent_id: null, session_id: null });
  await ledger.commit(adding('a'));
  expect(disk.commits).toBe(1);
  expect((await ledger.lists.entries({}, { after: 0, limit: 10 })).map(({ kind }) => kind)).toEqual([
    'TOOL_RESULT',
    'AGENT_ADDED',
  ]);
});
