import { openCore, succeeded } from '../harness.ts';
import { type Buyer, NETWORK_OF, PASSPHRASE, type Setup } from './buyer.ts';

const asAgent = { caller: { role: 'agent', agentId: 'buyer' } } as const;

/** The core as the app runs it. A budget is a session. */
export async function openGovernorBuyer(
  cleanup: AsyncDisposableStack,
  { dataDir, chain }: Setup,
): Promise<Buyer> {
  const { governor, operate } = await openCore(cleanup, dataDir);
  const network = NETWORK_OF[chain];
  if (network !== 'local') await operate('unlock', { passphrase: PASSPHRASE });
  return {
    address: String((await operate('get_wallet', { network, chain })).address),
    async under({ id: session_id, cap }) {
      const session = {
        session_id,
        network,
        task: 'A comparison',
        limits: { session_cap: cap, per_call_cap: '2000' },
      };
      succeeded(await governor.dispatch('start_session', session, asAgent));
      return async (service_id, text) => {
        const { data } = await governor.dispatch(
          'purchase_service',
          { session_id, service_id, text },
          asAgent,
        );
        return (data as { delivered?: boolean } | null)?.delivered === true;
      };
    },
  };
}
