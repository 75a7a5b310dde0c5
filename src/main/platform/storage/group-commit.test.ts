import Sqlite from 'better-sqlite3';
import { expect, test, vi } from 'vitest';
import { groupCommits } from './group-commit.ts';

function open() {
  const database = new Sqlite(':memory:').exec('CREATE TABLE notes (text TEXT)');
  const onUndo = vi.fn();
  const { commit } = groupCommits(database, onUndo);
  const write = (text: string) => void database.prepare('INSERT INTO notes VALUES (?)').run(text);
  const outcomes = async (...works: (() => void)[]) =>
    (await Promise.allSettled(works.map(commit))).map(({ status }) => status);
  const notes = () => database.prepare('SELECT text FROM notes').pluck().all();
  return { database, onUndo, write, outcomes, notes };
}

test('work that throws is undone alone', async () => {
  const { onUndo, write, outcomes, notes } = open();
  const halfDone = () => {
    write('b');
    throw new Error('no');
  };
  expect(
    await outcomes(
      () => write('a'),
      halfDone,
      () => write('c'),
    ),
  ).toEqual(['fulfilled', 'rejected', 'fulfilled']);
  expect(notes()).toEqual(['a', 'c']);
  expect(onUndo).toHaveBeenCalledOnce();
});

test('when the disk is full, only what was kept is acknowledged', async () => {
  const { database, onUndo, write, outcomes, notes } = open();
  database.pragma('max_page_count = 3');
  const [first, second] = await outcomes(
    () => write('a'),
    () => write('b'.repeat(100_000)),
  );
  expect(second).toBe('rejected');
  expect(notes()).toEqual(first === 'fulfilled' ? ['a'] : []);
  expect(onUndo).toHaveBeenCalled();
  expect(await outcomes(() => write('c'))).toEqual(['fulfilled']);
});
