// Agents that want few things and ask for them often, so that most requests meet an earlier one.
import type { Cluster } from './cluster.ts';
import type { Disk } from './disk.ts';
import type { Model, Request } from './model.ts';
import { anySeller, sellersIn } from './sellers.ts';
import type { World } from './world.ts';

export const AGENTS = ['ant', 'bee', 'cat'];

export interface Stage {
  world: World;
  model: Model;
  cluster: Cluster;
  disk: Disk;
  /** How long people act, and faults strike. */
  stormMs: number;
  sessions: string[];
}

const TEXTS = ['red', 'green', 'blue'];
const ACTS_PER_AGENT = 12;

export function createAgent(agent: string, { world, model, cluster, stormMs, sessions }: Stage) {
  const { time, pick, between } = world;
  const own: string[] = [];
  const asked: Request[] = [];
  const told: { session: string; attemptId: string }[] = [];
  let names = 0;

  async function openSession(): Promise<void> {
    const id = `${agent}-${++names}`;
    const cap = pick([3_000, 6_000, 10_000, 30_000]);
    model.opening(id, agent, cap);
    const request = { id, agent_id: agent, network: world.network, task: 'Buy', runner: 'client' } as const;
    const limits = { session_cap: BigInt(cap) };
    if (await cluster.call(agent, ({ ledger }) => ledger.startSession({ ...request, limits }))) {
      own.push(id);
      sessions.push(id);
    }
  }

  async function buy(request: Request): Promise<void> {
    const { session, service, text, key } = request;
    asked.push(request);
    const input = { session_id: session, service_id: service, text, idempotency_key: key ?? undefined };
    const reply = await (request.isHttp
      ? fetchImpatiently(request)
      : cluster.ask(agent, session, 'purchase_service', input, { request }));
    if (reply) told.push({ session, attemptId: reply.data.attempt_id });
  }

  function fetchImpatiently(request: Request) {
    const caller = new AbortController();
    if (world.strikes('agent: goes away from its HTTP request', agent))
      time.after(between(0, 2_500), () => caller.abort());
    return cluster.fetch(request, caller.signal);
  }

  async function buyImpatiently(request: Request): Promise<void> {
    const first = buy(request);
    if (world.strikes('agent: stops waiting, and asks again', agent)) {
      await time.sleep(between(0, 1_500));
      await buy(request);
    }
    await first;
  }

  const newKey = () => `k${++names}`;
  function wish(): Request {
    const { id: service, needsPermit } = anySeller(world);
    const isHttp = needsPermit ?? world.random() < 0.2;
    return {
      agent,
      session: pick(own),
      service,
      text: pick(TEXTS),
      key: pick([null, null, newKey()]),
      isHttp,
    };
  }
  const earlier = () => (asked.length > 0 ? pick(asked.slice(-4)) : wish());

  async function lookAgain(operation: string): Promise<void> {
    if (told.length === 0) return;
    const { session, attemptId } = pick(told);
    await cluster.ask(agent, session, operation, { session_id: session, attempt_id: attemptId });
  }

  const acts = [
    () => buyImpatiently(wish()),
    () => buyImpatiently(wish()),
    () => Promise.all([wish(), wish(), wish()].map(buy)),
    () => buyImpatiently(earlier()),
    () => buyImpatiently(earlier()),
    () => buy({ ...earlier(), key: newKey() }),
    () => buy({ ...wish(), key: earlier().key }),
    () => openSession().then(() => buy({ ...earlier(), session: own.at(-1)! })),
    () => lookAgain('get_purchase'),
    () => lookAgain('reconcile_receipt'),
  ];

  return {
    /** No act waits for the one before it. */
    run: () =>
      Promise.all(
        Array.from({ length: ACTS_PER_AGENT }, async () => {
          await time.sleep(between(0, stormMs));
          if (own.length === 0) await openSession();
          if (own.length > 0) await pick(acts)();
        }),
      ),

    async buyWithNewKey(text: string): Promise<void> {
      const { id: service } = anySeller(
        world,
        sellersIn(world).filter(({ memo, needsPermit }) => !memo && !needsPermit),
      );
      await openSession();
      if (own.length > 0) await buy({ agent, session: own.at(-1)!, service, text, key: newKey() });
    },

    /** After an outage it sends its last requests again, from a new session. */
    async resume(): Promise<void> {
      const last = [...new Map(asked.map((one) => [one.key ?? one.text, one])).values()].slice(-5);
      await openSession();
      if (own.length > 0) await Promise.all(last.map((one) => buy({ ...one, session: own.at(-1)! })));
    },
  };
}
