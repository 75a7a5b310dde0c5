// The entry of a Prolog child process.
import { Worker } from 'node:worker_threads';
import type { Message, Request, SentSource, FeedUpdate, WorldUpdate } from '../engine/protocol.ts';
import { cachedRulesOf } from '../language/admit.ts';
import { worldKey } from '../store/rows.ts';
import { answer, failureOf } from './answer.ts';
import { createView, emptyBase, tableOf, type Base } from './view.ts';
import { updateWorld, worlds } from './worlds.ts';

/** Kills this process when its parent dies. It runs in a worker, because a runaway query blocks the main thread. */
const WATCHDOG = `setInterval(() => {
  if (process.ppid !== require('node:worker_threads').workerData) process.kill(process.pid, 'SIGKILL');
}, 250)`;

const factFeeds = new Map<number, Base>();

const send = (message: Message) => new Promise((resolve) => process.send?.(message, resolve));

function updateFeed(id: number, { predicates, removedAt, removed, added }: FeedUpdate): void {
  const base = (!predicates && factFeeds.get(id)) || emptyBase('supplied');
  factFeeds.set(id, base);
  for (const predicate of predicates ?? []) tableOf(base, predicate).removedAt = removedAt;
  for (const table of predicates ? [] : base.tables.values()) {
    for (const key of removed) table.remove(key, removedAt);
    for (const { key } of added) table.remove(key, removedAt);
  }
  for (const { key, stamp, name, args } of added)
    tableOf(base, `${name}/${args.length}`).add({ id: key, handle: key, stamp, name, args });
}

function baseOf(source: SentSource): Base {
  if ('world' in source) return worlds.get(worldKey(source.world, source.status)) ?? emptyBase('stored');
  if ('rules' in source) return { ...emptyBase('stored'), rules: cachedRulesOf(source.rules) };
  if ('factFeed' in source) return factFeeds.get(source.factFeed) ?? emptyBase('supplied');
  const base = emptyBase('supplied');
  for (const [id, fact] of source.facts.entries()) {
    tableOf(base, `${fact.name}/${fact.args.length}`).add({ ...fact, id, handle: null, stamp: 0 });
  }
  return base;
}

async function serve(request: Request, isLoading: boolean): Promise<Message> {
  for (const id of request.closedFeeds) factFeeds.delete(id);
  for (const source of request.sources)
    if ('factFeed' in source && source.update) updateFeed(source.factFeed, source.update);
  try {
    const view = createView(request.sources.map(baseOf));
    if (isLoading) await send({ kind: 'running' });
    return { kind: 'done', results: answer(request, view) };
  } catch (error) {
    return { kind: 'done', results: request.goals.map(() => failureOf(error)) };
  } finally {
    for (const key of request.droppedWorlds) worlds.delete(key);
  }
}

new Worker(WATCHDOG, { eval: true, workerData: Number(process.argv[2]), execArgv: [] }).unref();
// Ctrl-C reaches the whole process group, and the parent still needs its guards while it drains.
process.on('SIGINT', () => {});
process.on('message', (message: { request: Request; isLoading: boolean } | WorldUpdate) => {
  if ('changes' in message) updateWorld(message);
  else void serve(message.request, message.isLoading).then(send);
});
