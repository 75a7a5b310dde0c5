// The processes that share one ledger, as their callers see them.
import type { Seal } from '../../src/main/core/ledger/inputs.ts';
import { gateOperations } from '../../src/main/features/spending/purchase-operations.ts';
import { GovernorError } from '../../src/shared/errors.ts';
import { type Request, short } from './model.ts';
import { type Process, startProcess, type Surroundings } from './process.ts';

export type Cluster = ReturnType<typeof startCluster>;

export function startCluster(surroundings: Surroundings) {
  const { world, model } = surroundings;
  const processes: Process[] = [];

  let lives = 0;
  let isStopped = false;
  let isLocked = false;

  function keepRunning(place: number): void {
    const restartLater = () =>
      world.time.after(isStopped ? 100 : world.between(100, 5_000), () => keepRunning(place));
    if (isStopped) return void restartLater();
    const process = startProcess(`process ${'ABC'[place]}${++lives}`, surroundings);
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
    try {
      return await Promise.race([process.crashed, work(process)]);
    } catch (error) {
      const isRefusal = error instanceof GovernorError && error.code !== 'LEDGER_TAMPERED';
      world.require(isRefusal, 'nothing fails unexpectedly', () => `${(error as Error).stack}`);
      if (isRefusal) world.count(`reply: ${error.code}`, `to ${who}`);
      return null;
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
      if (request) {
        const { service, text, key } = request;
        world.log(`${session} asks ${process.name} for ${service} "${text}"${key ? ` with key ${key}` : ''}`);
        model.asking(request);
      }
      return operation.run(operation.input.parse(input), process, { caller, seal });
    });
    if (!reply) return null;
    const { attempt_id, status } = reply.data;
    world.count(`reply: ${reply.code}`, `to ${who}: ${short(attempt_id)} is ${status}`);
    check(reply);
    return reply;
  }

  return { call, ask, whileStopped, keepLocked };
}
