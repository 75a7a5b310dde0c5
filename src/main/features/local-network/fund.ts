import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import type { Chain } from '../../../shared/networks.ts';
import { FAUCET_METHOD } from '../../local/faucet.ts';
import { connect } from '../../payments/families.ts';
import { createConnections, exchange } from '../../platform/http/client.ts';
import { jsonOf } from '../../platform/http/json.ts';

const LIMITS = { timeoutMs: 30_000, maxBodyBytes: 64 * 1024 };
const refusal = z.object({ error: z.object({ message: z.string() }) });

/** Goes over HTTP, since another process may be running the chain. Gives the address's new balance. */
export async function fundThrough(
  chain: Chain,
  url: string,
  address: string,
  amount: bigint,
  withCoin: boolean,
) {
  const connections = createConnections();
  const body = JSON.stringify({
    jsonrpc: '2.0',
    id: 1,
    method: FAUCET_METHOD,
    params: [address, String(amount), withCoin],
  });
  const request = {
    url: new URL(url),
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body,
  } as const;
  const reply = await exchange(connections, { ...request, ...LIMITS }).finally(() => connections.destroy());
  const error = refusal.safeParse(jsonOf(reply.body)).data?.error;
  if (error)
    throw new GovernorError(
      'INVALID_ARGUMENTS',
      `The local ${chain.title} chain did not fund it: ${error.message}`,
    );
  return (await (await connect(chain, url)).balances(address)).usdc;
}
