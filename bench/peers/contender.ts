// A buyer as the scenarios see it: one wallet, and several processes that can spend from it.
import { randomBytes, randomUUID } from 'node:crypto';
import { startProcess } from '../fork.ts';
import { openCore } from '../harness.ts';
import {
  BUDGET,
  type BuyerName,
  type Job,
  type JobResult,
  NETWORK_OF,
  PASSPHRASE,
  PRICE,
  type Setup,
  type Urls,
} from './buyer.ts';
import type { Market } from './markets.ts';

export const PROCESSES = 4;

export type Contender = Awaited<ReturnType<typeof startContender>>;
export type Spender = ReturnType<Contender['withBudget']>;

/** What Governor's operator does once: an agent, and the seller's approval. */
export async function openAccounts({ dataDir, chain, rpcUrl, payTo }: Market, urls: Urls): Promise<void> {
  await using cleanup = new AsyncDisposableStack();
  const { operate, openSession } = await openCore(cleanup, dataDir);
  const network = NETWORK_OF[chain];
  const passphrase = network === 'local' ? undefined : PASSPHRASE;
  if (passphrase) {
    await operate('set_passphrase', { new_passphrase: passphrase });
    await operate('enable_network', { network, chain, rpc_url: rpcUrl }, passphrase);
    await operate('create_wallet', { network, chain, passphrase });
  }
  const terms = { network, method: 'POST', pay_to: payTo, max_amount: PRICE.toString() };
  for (const [service_id, url] of Object.entries(urls))
    await operate('approve_service', { service_id, url, ...terms }, passphrase);
  await openSession(network, passphrase);
}

export async function startContender(
  cleanup: AsyncDisposableStack,
  name: BuyerName,
  { dataDir, chain, rpcUrl, payTo, fund, usdcOf }: Market,
  urls: Urls,
) {
  const setup: Setup = { name, chain, dataDir, rpcUrl, payTo, urls, seed: randomBytes(32).toString('hex') };
  const start = () => startProcess(cleanup, 'peers/buyer-process.ts', JSON.stringify(setup));
  const first = await start();
  const processes = [first, ...(await Promise.all(Array.from({ length: PROCESSES - 1 }, start)))];
  const address = first.first;
  await fund(address);

  return {
    name,
    /** What a buyer paid is read from the chain, and never from its own books. */
    balance: () => usdcOf(address),

    withBudget(cap = BUDGET) {
      const budget = { id: `budget-${randomUUID()}`, cap: cap.toString() };
      return {
        async buy(count: number, changes: Partial<Job> = {}, inProcess = 0): Promise<JobResult> {
          const job: Job = { budget, route: 'front', count, inFlight: count, tries: 1, ...changes };
          return JSON.parse((await processes[inProcess]?.ask(JSON.stringify(job))) ?? '') as JobResult;
        },
        /** Kills the first process, and starts it again. */
        async restart(): Promise<void> {
          await processes[0]?.kill();
          processes[0] = await start();
        },
      };
    },
  };
}
