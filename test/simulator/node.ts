// What the nodes of both chains share: delays, rate limits and outages. A call that a real node would refuse fails the run.
import { HttpFailure, type HttpReply } from '../../src/main/platform/http/client.ts';
import { createPublicLimits, TOO_MANY_REQUESTS } from '../support/public-limits.ts';
import type { Fault } from './events.ts';
import type { World } from './world.ts';

const TIMEOUT_MS = 12_000;
const LASTING_MS = 150_000;

/** A JSON-RPC error. */
export class Refusal extends Error {
  code: number;

  constructor(code: number, message: string) {
    super(message);
    this.code = code;
  }
}

interface Kind<State> {
  healthy: State;
  ailments: Partial<Record<Fault, () => Partial<State>>>;
  methodsFor: (state: State, demand: (holds: boolean, what: string) => void) => object;
  /** An ailment that comes once in a run, and outlasts any one search of the chain. */
  lasting?: Fault;
  limits?: Parameters<typeof createPublicLimits>[1];
}

export type Node = ReturnType<typeof createNode>;

const httpError = (status: number, headers = {}) => ({ status, headers, body: Buffer.alloc(0) });

export function createNode<State>(
  world: World,
  { healthy, ailments, methodsFor, lasting, limits }: Kind<State>,
) {
  const { time, between } = world;
  const admits = world.random() < 0.7 ? createPublicLimits(time.elapsed, limits) : () => true;
  const demand = (holds: boolean, what: string) =>
    world.require(holds, 'every call is one that a real node takes', () => what);
  let methods = methodsFor(healthy, demand);
  let outage: (() => Promise<HttpReply>) | undefined;
  let ailment: Fault | null = null;
  let isMet = true;
  let keptUntilMs = 0;

  const outages = {
    'node: is down': () =>
      world.pick([
        () => Promise.reject(new HttpFailure('connection', 'could not be reached')),
        () => Promise.resolve(httpError(503)),
      ]),
    'node: times out': () => () =>
      time.sleep(TIMEOUT_MS).then(() => Promise.reject(new HttpFailure('timeout', 'took too long'))),
    'node: limits the rate': () => async () =>
      httpError(429, { 'retry-after': world.pick(['0', '1', '20']) }),
  } satisfies Partial<Record<Fault, () => typeof outage>>;

  function answer({ id, method, params }) {
    demand(method in methods, `method ${method}`);
    try {
      return { jsonrpc: '2.0', id, result: methods[method](...params) };
    } catch (error) {
      if (error instanceof Refusal)
        return { jsonrpc: '2.0', id, error: { code: error.code, message: error.message } };
      return world.require(false, 'nothing fails unexpectedly', () => `${(error as Error).stack}`);
    }
  }

  /** One ailment or none, each lasting a few blocks at the least. It is counted once a call meets it. */
  function change(): void {
    if (time.elapsed() < keptUntilMs) return;
    const drawn = (Object.keys({ ...outages, ...ailments }) as Fault[]).filter(world.draws);
    if (ailment) world.log(`no longer: ${ailment}`);
    [ailment, isMet] = [drawn.length > 0 ? world.pick(drawn) : null, false];
    outage = ailment ? outages[ailment]?.() : undefined;
    methods = methodsFor({ ...healthy, ...(ailment && ailments[ailment]?.()) }, demand);
    if (ailment !== lasting) return;
    world.switchOff(ailment);
    keptUntilMs = time.elapsed() + LASTING_MS;
    time.after(LASTING_MS, change);
  }

  return {
    serve: async (body: string): Promise<HttpReply> => {
      await time.sleep(between(5, 80));
      const call = JSON.parse(body);
      if (!admits(call.method)) {
        world.count('node: enforces the public limits', call.method);
        return httpError(TOO_MANY_REQUESTS.status, TOO_MANY_REQUESTS.headers);
      }
      if (ailment && !isMet) world.count(ailment);
      isMet = true;
      return outage?.() ?? { status: 200, headers: {}, body: Buffer.from(JSON.stringify(answer(call))) };
    },
    change,
  };
}
