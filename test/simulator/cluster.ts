// The processes that share one ledger, as their callers see them.
import type { Seal } from '../../src/main/core/ledger/inputs.ts';
import type { Recipient } from '../../src/main/core/gate/channel.ts';
import { createRequests } from '../../src/main/features/requests/requests.ts';
import { gateOperations } from '../../src/main/features/spending/purchase-operations.ts';
import { replyFor } from '../../src/main/features/spending/purchase-views.ts';
import { GovernorError } from '../../src/shared/errors.ts';
import type { Request } from './model.ts';
import { short } from './payments.ts';
import { urlOf } from './sellers.ts';
import { type Process, startProcess, type Surroundings } from './process.ts';

const LONGEST_CALL_MS = 2 * 3_600_000;

export type Cluster = ReturnType<typeof startCluster>;

export function startCluster(surroundings: Surroundings) {
  const { world, model } = surroundings;
  const processes: Process[] = [];

  let lives = 0;
  let isStopped = false;
  let isLocked = false;

  const ids: string[] = [];
  let names = 0;
  function presenceOf(place: number) {
    const rename = async () =>
      void (ids[place] = `00000000-0000-4000-8000-${String(++names).padStart(12, '0')}`);
    void rename();
    return {
      announce: async () => ids[place]!,
      isOtherRunning: async (other = '') =>
        other !== ids[place] && (processes[ids.indexOf(other)]?.isAlive() ?? false),
      withdraw: rename,
    };
  }

  function keepRunning(place: number): void {
    const restartLater = () =>
      world.time.after(isStopped ? 100 : world.between(100, 5_000), () => keepRunning(place));
    if (isStopped) return void restartLater();
    const process = startProcess(`process ${'ABC'[place]}${++lives}`, surroundings, presenceOf(place));
    processes[place] = process;
    if (!isLocked) void process.unlock();
    void process.crashed.then(restartLater);
  }
  const count = world.pick([1, 2, 2, 3]);
  for (let place = 0; place < count; place++) keepRunning(place);

  async function whileStopped(work: () => Promise<void>): Promise<void> {
    isStopped = true;
    for (const { kill } of processes) kill();
    await work();
    isStopped = false;
    while (!processes.some(({ isAlive }) => isAlive())) await world.time.sleep(100);
  }

  /** Whether the operator gives each process the keys, now and when it starts. It takes none away. */
  function keepLocked(locked: boolean): void {
    isLocked = locked;
    if (!locked) for (const { unlock } of processes) void unlock();
  }

  /** Null when no process is up, or the one that was asked crashes or refuses. */
  async function call<Result>(
    who: string,
    work: (process: Process) => Promise<Result>,
  ): Promise<Result | null> {
    const running = processes.filter(({ isAlive }) => isAlive());
    if (running.length === 0) return null;
    const process = world.pick(running);
    const patience = world.time.after(LONGEST_CALL_MS, () =>
      world.require(false, 'every call is answered', () => `${who} still waits for ${process.name}.`),
    );
    try {
      return await Promise.race([process.crashed, work(process)]);
    } catch (error) {
      const isRefusal = error instanceof GovernorError && error.code !== 'LEDGER_TAMPERED';
      world.require(isRefusal, 'nothing fails unexpectedly', () => `${(error as Error).stack}`);
      if (isRefusal) world.count(`reply: ${error.code}`, `to ${who}`);
      return null;
    } finally {
      patience.fire = null;
    }
  }

  /** Calls one of the gate's own operations about a purchase of `session`. The model sees the reply. */
  async function ask(
    who: string,
    session: string,
    name: string,
    input: object,
    { request, seal }: { request?: Request; seal?: Seal } = {},
  ): Promise<any> {
    const operation: any = gateOperations.find((one) => one.name === name);
    const caller = request ? { role: 'agent', agentId: request.agent } : { role: 'operator' };
    const check = model.awaitingReply(session, request);
    const reply: any = await call(who, (process) => {
      if (request) model.asking(announce(request, process));
      return operation.run(operation.input.parse(input), process, { caller, seal });
    });
    return reply && hear(who, reply, check);
  }

  /** Makes a plain HTTP request, as /pay does. The caller takes the seller's reply as a stream, unless it has gone. */
  async function fetch(asked: Request, signal: AbortSignal): Promise<any> {
    const request = { ...asked };
    const { agent, session, service, text, key } = request;
    const check = model.awaitingReply(session, request);
    const leave = model.callers.arrive(request);
    const reply = await call(agent, async (process) => {
      const gate = {
        ...process.gate,
        purchase(purchase) {
          model.asking(request);
          return process.gate.purchase(purchase);
        },
      };
      const outcome = await createRequests({ ...process, gate }).buy(
        { sessionId: session, ownerId: agent, mayPayRealMoney: true },
        {
          url: urlOf(service),
          method: 'POST',
          headers: { 'content-type': 'application/json' },
          body: [Buffer.from(JSON.stringify({ text }))],
          idempotencyKey: key,
          maxAmount: null,
          recipient: recipientFor(announce(request, process), () => process.isAlive() && !signal.aborted),
          signal,
        },
      );
      return replyFor(process.ledger, outcome, process.goodsStore);
    });
    leave();
    return reply && hear(agent, reply, check);
  }

  function recipientFor(request: Request, isListening: () => boolean): Recipient {
    const chunks: Uint8Array[] = [];
    let paidBy: string | null = null;
    return {
      open: ({ status }, { attemptId }) => void (paidBy = status === 200 ? attemptId : null),
      write: (chunk) => void chunks.push(chunk),
      async end() {
        if (paidBy && isListening())
          model.received(request, paidBy, JSON.parse(Buffer.concat(chunks).toString()));
      },
      abort() {},
    };
  }

  function announce(request: Request, { name }: Process): Request {
    const { session, service, text, key, isHttp } = request;
    world.log(
      `${session} asks ${name}${isHttp ? ' over HTTP' : ''} for ${service} "${text}"${key ? ` with key ${key}` : ''}`,
    );
    return request;
  }

  function hear(who: string, reply: any, check: (reply: any) => void) {
    const { attempt_id, status } = reply.data;
    world.count(`reply: ${reply.code}`, `to ${who}: ${short(attempt_id)} is ${status}`);
    check(reply);
    return reply;
  }

  return { call, ask, fetch, whileStopped, keepLocked };
}
