// From the start of the core to the first settled payment on a public network, with a long history and with none.
import { join } from 'node:path';
import '../src/main/payments/solana/quiet-bigint.ts';
import { SOL, startTestChain } from '../test/support/local-chain.ts';
import { startScriptedSeller } from '../test/support/scripted-seller.ts';
import { tearDown } from '../test/support/teardown.ts';
import {
  freshText,
  inFlight,
  median,
  millisecondsOf,
  openCore,
  ROOMY,
  scratchDirectory,
  succeeded,
} from './harness.ts';

const PURCHASES = Number(process.env.FIRST_PAYMENT_PURCHASES ?? 1_000_000);
const [AGENTS, AT_ONCE, PER_SESSION] = [25, 16, 1000];
const ROUNDS = 11;
const passphrase = 'a passphrase for the benchmark';
const network = 'devnet';

type Core = Awaited<ReturnType<typeof openCore>>;

const asAgent = (agentId: string) => ({ caller: { role: 'agent', agentId } as const });

/** Sandbox purchases, which the journal and the checkpoint treat as they treat any other. */
async function makeHistory({ governor, operate }: Core, purchases: number): Promise<void> {
  await operate('set_policy', { network: 'sandbox', ...ROOMY }, passphrase);
  const names = Array.from({ length: AGENTS }, (_, index) => `agent-${index}`);
  for (const name of names) await operate('add_agent', { name }, passphrase);
  let sessions = 0;
  async function work(name: string): Promise<void> {
    while (sessions * PER_SESSION < purchases) {
      const session_id = `history-${sessions++}`;
      const call = async (operation: string, input: object) =>
        succeeded(await governor.dispatch(operation, { session_id, ...input }, asAgent(name)));
      await call('start_session', { task: 'A history' });
      await inFlight(AT_ONCE, PER_SESSION, () =>
        call('purchase_service', { service_id: 'summary', text: freshText() }),
      );
    }
  }
  await Promise.all(names.map(work));
}

export async function firstPayment(): Promise<object[]> {
  await using cleanup = new AsyncDisposableStack();
  cleanup.defer(tearDown);
  const chain = await startTestChain({ now: Date.now });
  const seller = await startScriptedSeller(chain);

  /** Gives a function that starts it, pays once and quits. */
  async function install(purchases: number) {
    const [dataDir, unlockFile] = [scratchDirectory(cleanup), join(scratchDirectory(cleanup), 'unlock')];
    const open = (running: AsyncDisposableStack) =>
      openCore(running, dataDir, { GOVERNOR_UNLOCK_FILE: unlockFile });
    await using setUp = new AsyncDisposableStack();
    const { operate, openSession } = await openCore(setUp, dataDir, {}, { isDaemon: false });
    await operate('set_passphrase', { new_passphrase: passphrase });
    await operate('enable_network', { network, rpc_url: chain.url }, passphrase);
    const { address } = await operate('create_wallet', { network, passphrase });
    chain.fund(String(address), { usdc: 1_000_000n, lamports: SOL });
    const service = { service_id: 'seller', url: seller.url, method: 'POST', pay_to: seller.payTo };
    await operate('approve_service', { network, ...service, max_amount: '3000' }, passphrase);
    await operate('write_unlock_file', { path: unlockFile, passphrase });
    const { session_id } = await openSession(network, passphrase);
    await setUp.disposeAsync();

    // The app keeps its checkpoint as the history grows, as it would in use.
    await using seeding = new AsyncDisposableStack();
    const core = await open(seeding);
    if (purchases > 0) await makeHistory(core, purchases);
    await core.operate('list_spenders', {});

    return async () => {
      await using running = new AsyncDisposableStack();
      return await millisecondsOf(async () => {
        const { governor } = await open(running);
        const purchase = { session_id, service_id: 'seller', text: freshText() };
        succeeded(await governor.dispatch('purchase_service', purchase, asAgent('buyer')), 'SETTLED');
      });
    };
  }

  const [startEmpty, startLarge] = [await install(0), await install(PURCHASES)];
  const [empty, large]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    empty.push(await startEmpty());
    large.push(await startLarge());
  }
  return [
    {
      purchases: PURCHASES,
      'ms with none': Math.round(median(empty)),
      'ms with those': Math.round(median(large)),
      'slowest ms with those': Math.round(Math.max(...large)),
      ratio: Number((median(large) / median(empty)).toFixed(2)),
      'at most': 1.5,
    },
  ];
}
