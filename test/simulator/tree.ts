// An agent with a budget and three descendants, who are promised more than it has.
import { identityOf, keysOf } from '../../src/main/core/ledger/token-keys.ts';
import type { Ledger } from '../../src/main/core/ledger/ledger.ts';
import type { Stage } from './agents.ts';
import { SEAL } from './keys.ts';
import type { Model, Request } from './model.ts';
import { owedFor } from './payments.ts';
import { sellersIn } from './sellers.ts';
import type { World } from './world.ts';

export const ROOT = 'elm';
const ROOT_TOKEN = 'the token of elm';
const BUDGETS = [5_000, 8_000, 12_000];
const SESSION_CAP = 30_000;
/** Each child's name, and its parent's. */
const FAMILY = { oak: ROOT, ash: 'oak', fir: ROOT };
const ACTS = 5;

interface Member {
  name: string;
  token: string;
  session?: string;
}

export async function plantRoot(ledger: Ledger, world: World, model: Model): Promise<void> {
  const budget = world.pick(BUDGETS);
  model.setting(`budget of ${ROOT}`, budget);
  const grant = { networks: [world.network], budget: BigInt(budget) };
  await ledger.addAgent({ name: ROOT, kind: 'external', ...identityOf(ROOT_TOKEN), grant }, SEAL.sign);
}

export function createTree({ world, model, cluster, stormMs }: Stage) {
  const { time, pick, between, count, require } = world;
  const shares = { oak: pick([3_000, 5_000]), ash: 3_000, fir: pick([3_000, 5_000]) };
  /** By the name that Governor gave, which is another if a child is made again. */
  const made = new Map<string, { parent: string; budget: number }>();
  const members = new Map<string, Member>([[ROOT, { name: ROOT, token: ROOT_TOKEN }]]);
  const asked: [label: string, order: Pick<Request, 'service' | 'text' | 'key'>][] = [];
  let names = 0;

  const lineageOf = (name: string): string[] => {
    const parent = made.get(name)?.parent;
    return parent ? [name, ...lineageOf(parent)] : [name];
  };

  model.checkEachSignature((payment, { remembered, rebuilt, loosest }) => {
    if (!made.has(payment.agent)) return;
    count('signed: for a child');
    for (const name of lineageOf(payment.agent)) {
      // The chain tells only whose tree a forgotten payment came from.
      const spent = [...remembered, ...(name === ROOT ? rebuilt : [])]
        .filter(({ agent }) => lineageOf(agent).includes(name))
        .reduce((sum, one) => sum + owedFor(one), 0);
      const budget = made.get(name)?.budget ?? loosest(`budget of ${ROOT}`);
      require(spent <= budget, 'no budget is passed', () =>
        `${name} has ${budget}, and its tree spent ${spent}.`);
      require(loosest(name) > 0 &&
        loosest(`confirmation of ${name}`) > 0, 'only what the operator allows is signed', () =>
        `${payment.agent} signed while ${name} was revoked or suspended.`);
    }
  });

  /** Its parent asks for it each time, as after a restart. That needs no passphrase, on any network. */
  async function memberNamed(label: string): Promise<Member | null> {
    if (label === ROOT) return members.get(ROOT)!;
    const parent = await memberNamed(FAMILY[label]);
    if (!parent) return null;
    const request = { parent: parent.name, keys: keysOf(parent.token), label, amount: BigInt(shares[label]) };
    const given = await cluster.call(parent.name, ({ ledger }) =>
      ledger.delegate({ ...request, expires_at: null, salt: `salt ${++names}` }),
    );
    if (!given) return members.get(label) ?? null;
    const { name } = given.child;
    made.set(name, { parent: parent.name, budget: shares[label] });
    if (members.get(label)?.token !== given.token) members.set(label, { name, token: given.token });
    return members.get(label)!;
  }

  async function buy(label: string, order: (typeof asked)[number][1]): Promise<void> {
    const member = await memberNamed(label);
    if (!member) return;
    const agent = member.name;
    if (!member.session) {
      const id = `${agent}-${++names}`;
      model.opening(id, agent, SESSION_CAP);
      const terms = {
        network: world.network,
        task: 'Buy',
        runner: 'client',
        limits: { session_cap: BigInt(SESSION_CAP) },
      };
      if (
        !(await cluster.call(agent, ({ ledger }) => ledger.startSession({ id, agent_id: agent, ...terms })))
      )
        return;
      member.session = id;
    }
    const { session } = member;
    const input = {
      session_id: session,
      service_id: order.service,
      text: order.text,
      idempotency_key: order.key,
    };
    await cluster.ask(agent, session, 'purchase_service', input, { request: { agent, session, ...order } });
  }

  function buySomething(label: string): Promise<void> {
    const key = `k${++names}`;
    const order = {
      service: pick(sellersIn(world).filter(({ needsPermit }) => !needsPermit)).id,
      text: key,
      key,
    };
    asked.push([label, order]);
    return buy(label, order);
  }

  async function revokeChild(): Promise<void> {
    const [parent, child] = [members.get(ROOT)!, members.get(pick(['oak', 'fir']))];
    if (!child) return;
    count('tree: a parent revokes a child', child.name);
    const confirm = model.forbidding(child.name);
    const revoke = ({ ledger }) => ledger.revokeDelegation({ parent: parent.name, name: child.name });
    const revoked = await cluster.call(parent.name, revoke);
    if (revoked?.name === child.name) confirm();
  }

  async function changeBudget(): Promise<void> {
    const budget = pick(BUDGETS);
    count('operator: changes a budget', `to ${budget}`);
    const confirm = model.setting(`budget of ${ROOT}`, budget);
    const change = ({ ledger }) => ledger.changeGrant({ name: ROOT, budget: BigInt(budget) }, SEAL.sign);
    if (await cluster.call('the operator', change)) confirm();
  }

  const labels = Object.keys(FAMILY);
  return {
    /** Changes come one at a time, so that the model knows their order. Purchases overlap with them. */
    async run(): Promise<void> {
      const buying: Promise<void>[] = [];
      for (let acts = 0; acts < ACTS; acts++) {
        await time.sleep(between(0, stormMs / ACTS));
        buying.push(...pick([[pick(labels)], [pick(labels)], labels]).map(buySomething));
        if (world.random() < 0.25) await pick([revokeChild, changeBudget])();
      }
      await Promise.all(buying);
    },

    /** After a restore the operator confirms the root, whose children send their last requests again. */
    async resume(): Promise<void> {
      const confirm = model.setting(`confirmation of ${ROOT}`, 1);
      if (await cluster.call('the operator', ({ ledger }) => ledger.confirmAgent(ROOT, SEAL.sign))) confirm();
      for (const member of members.values()) delete member.session;
      await Promise.all(asked.slice(-2).map(([label, order]) => buy(label, order)));
    },
  };
}
