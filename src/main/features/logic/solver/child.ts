// The entry of a Prolog child process.
import { Worker } from 'node:worker_threads';
import type { ChildSettings, Message, Request, SentSource, FeedUpdate } from '../engine/protocol.ts';
import { cachedRulesOf } from '../language/admit.ts';
import type { Row } from './table.ts';
import { answer, failureOf } from './answer.ts';
import { createView, emptyBase, tableOf, type Base } from './view.ts';
import { openWorlds } from './worlds.ts';

/** Kills this process when its parent dies. It runs in a worker, because a runaway query blocks the main thread. */
const WATCHDOG = `setInterval(() => {
  if (process.ppid !== require('node:worker_threads').workerData) process.kill(process.pid, 'SIGKILL');
}, 250)`;

const settings = JSON.parse(process.argv[2] ?? '') as ChildSettings;
const worlds = openWorlds(settings.factsPath);
const factFeeds = new Map<number, Base>();

const send = (message: Message) => new Promise((resolve) => process.send?.(message, resolve));
const handleOf = ({ id, stamp }: Row) =>
  stamp === 0 ? null : typeof id === 'string' ? id : worlds.handleOf(id);

function updateFeed(id: number, { predicates, removedAt, removed, added }: FeedUpdate): void {
  const base = (!predicates && factFeeds.get(id)) || emptyBase('supplied');
  factFeeds.set(id, base);
  for (const predicate of predicates ?? []) tableOf(base, predicate).removedAt = removedAt;
  for (const table of predicates ? [] : base.tables.values()) {
    for (const key of removed) table.remove(key, removedAt);
    for (const { key } of added) table.remove(key, removedAt);
  }
  for (const { key, stamp, name, args } of added)
    tableOf(base, `${name}/${args.length}`).add({ id: key, stamp, name, args });
}

function baseOf(source: SentSource, stored: Base[]): Base {
  if ('world' in source) return stored.shift() ?? emptyBase('stored');
  if ('rules' in source) return { ...emptyBase('stored'), rules: cachedRulesOf(source.rules) };
  if ('factFeed' in source) return factFeeds.get(source.factFeed) ?? emptyBase('supplied');
  const base = emptyBase('supplied');
  for (const [id, fact] of source.facts.entries()) {
    tableOf(base, `${fact.name}/${fact.args.length}`).add({ ...fact, id, stamp: 0 });
  }
  return base;
}

async function serve(request: Request, isLoading: boolean): Promise<Message> {
  for (const id of request.closedFeeds) factFeeds.delete(id);
  for (const source of request.sources)
    if ('factFeed' in source && source.update) updateFeed(source.factFeed, source.update);
  try {
    const asked = request.sources.flatMap((source) => ('world' in source ? [source.world] : []));
    const isFarBehind = worlds.areFarBehind(asked);
    if (isFarBehind) await send({ kind: 'loading' });
    const { clock, bases } = worlds.read(asked);
    const view = createView(request.sources.map((source) => baseOf(source, bases)));
    if (isLoading || isFarBehind) await send({ kind: 'running' });
    return { kind: 'done', stored: clock, results: answer(request, { view, handleOf }) };
  } catch (error) {
    return {
      kind: 'done',
      stored: request.since?.stored ?? 0,
      results: request.goals.map(() => failureOf(error)),
    };
  }
}

new Worker(WATCHDOG, { eval: true, workerData: settings.parentPid, execArgv: [] }).unref();
// Ctrl-C reaches the whole process group, and the parent still needs its guards while it drains.
process.on('SIGINT', () => {});
process.on('message', (message: { request: Request; isLoading: boolean }) => {
  void serve(message.request, message.isLoading).then(send);
});
