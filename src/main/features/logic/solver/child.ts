// The entry of a Prolog child process.
import { Worker } from 'node:worker_threads';
import type { FromChild, Request, ToChild } from '../engine/protocol.ts';
import { answer, failureOf } from './answer.ts';
import { applyUpdate, copies, createView } from './view.ts';

/** Kills this process when its parent dies. It runs in a worker, because a runaway query blocks the main thread. */
const WATCHDOG = `setInterval(() => {
  if (process.ppid !== require('node:worker_threads').workerData) process.kill(process.pid, 'SIGKILL');
}, 250)`;

const send = (message: FromChild) => new Promise((resolve) => process.send?.(message, resolve));

async function serve(request: Request, isLoading = false): Promise<FromChild> {
  try {
    const view = createView(request.sources);
    if (isLoading) await send({ kind: 'running' });
    return { kind: 'done', results: answer(request, view) };
  } catch (error) {
    return { kind: 'done', results: request.goals.map(() => failureOf(error)) };
  } finally {
    for (const copy of request.dropped) copies.delete(copy);
  }
}

new Worker(WATCHDOG, { eval: true, workerData: Number(process.argv[2]), execArgv: [] }).unref();
// Ctrl-C reaches the whole process group, and the parent still needs its guards while it drains.
process.on('SIGINT', () => {});
process.on('message', ({ updates, request, isLoading }: ToChild) => {
  updates.forEach(applyUpdate);
  if (request) void serve(request, isLoading).then(send);
});
