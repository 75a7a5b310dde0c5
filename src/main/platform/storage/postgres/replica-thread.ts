// The main thread's end of replica-worker.ts. A write waits for it without yielding, as it would for a disk.
import { extname, join } from 'node:path';
import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads';
import { errorOf, GovernorError, messageOf, shuttingDown } from '../../../../shared/errors.ts';
import type { Position } from './replica-rows.ts';
import type { Answer, Failure, Replicated, Request, WorkerSettings } from './replica-worker.ts';
import type { Address } from './server.ts';

/** The worker's own time-outs are shorter, so this one is reached only if the worker has died. */
const LONGEST_BLOCK_MS = 45_000;

/** The build puts the thread beside the file that this becomes part of. */
const ENTRY = join(import.meta.dirname, `replica-worker${extname(import.meta.filename)}`);

function positionsIn(answer: Answer): Position[] {
  if ('code' in answer) throw errorOf(answer);
  return answer.positions;
}

export function startReplicaThread(address: Address, copies: Replicated[]) {
  const [channel, blocking] = [new MessageChannel(), new MessageChannel()];
  const answered = new Int32Array(new SharedArrayBuffer(4));
  const workerData: WorkerSettings = {
    address,
    copies,
    answered,
    port: channel.port2,
    blockingPort: blocking.port2,
  };
  const worker = new Worker(ENTRY, {
    workerData,
    transferList: [channel.port2, blocking.port2],
    execArgv: [],
  });
  const waiting = new Map<number, (answer: Answer) => void>();
  let death: Failure | null = null;
  let lastId = 0;

  function send(request: Request, isBlocking: boolean): number {
    if (death) throw errorOf(death);
    channel.port1.postMessage([++lastId, request, isBlocking]);
    return lastId;
  }

  channel.port1.on('message', (answer: Answer) => {
    waiting.get(answer.id)?.(answer);
    waiting.delete(answer.id);
  });
  worker.on('error', (error) => {
    death = {
      code: 'STORAGE_UNAVAILABLE',
      message: `Replication has stopped: ${messageOf(error)}. Restart Governor.`,
    };
    for (const [id, resolve] of waiting) resolve({ id, ...death });
  });

  const ask = (request: Request) =>
    new Promise<Answer>((resolve) => waiting.set(send(request, false), resolve)).then(positionsIn);

  return {
    ask,
    block(request: Request): Position[] {
      const id = send(request, true);
      for (;;) {
        const count = Atomics.load(answered, 0);
        // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- only our thread has the other end
        const answer = receiveMessageOnPort(blocking.port1)?.message as Answer | undefined;
        if (answer?.id === id) return positionsIn(answer);
        if (!answer && Atomics.wait(answered, 0, count, LONGEST_BLOCK_MS) === 'timed-out')
          throw new GovernorError('STORAGE_UNAVAILABLE', 'The database did not answer in time. Try again.');
      }
    },
    async close(): Promise<void> {
      await ask({ kind: 'close' }).catch(() => {});
      death = shuttingDown();
      channel.port1.close();
      blocking.port1.close();
      await worker.terminate();
    },
  };
}
