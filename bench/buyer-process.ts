// One buyer in a process of its own, so that all of its CPU is counted and nobody else's. It first sends its address
// to be funded. Then, for each count that it is sent, it makes that many purchases and sends its CPU so far.
import { on } from 'node:events';
import { z } from 'zod';
import { freshText, inFlight, openCore } from './harness.ts';

const WIDTH = 16;
const PASSPHRASE = 'only for this benchmark';

const {
  buyer,
  chain = 'solana',
  dataDir,
  rpcUrl,
  url,
  payTo,
  method = 'GET',
} = z
  .object({
    buyer: z.string(),
    chain: z.string().optional(),
    dataDir: z.string(),
    rpcUrl: z.string(),
    url: z.string(),
    payTo: z.string(),
    method: z.string().optional(),
  })
  .parse(JSON.parse(process.argv[2] ?? ''));

await using cleanup = new AsyncDisposableStack();

async function governorOn(network: string) {
  const passphrase = network === 'local' ? undefined : PASSPHRASE;
  const { operate, openSession } = await openCore(cleanup, passphrase ? undefined : dataDir);
  if (passphrase) {
    await operate('set_passphrase', { new_passphrase: passphrase });
    await operate('enable_network', { network, chain, rpc_url: rpcUrl }, passphrase);
    await operate('create_wallet', { network, chain, passphrase });
  }
  const service = { network, service_id: 'weather', url, method, pay_to: payTo, max_amount: '2000' };
  await operate('approve_service', service, passphrase);
  const session = await openSession(network, passphrase);
  const { address } = await operate('get_wallet', { network, chain });
  return { address, buy: () => session.buy('weather', freshText()) };
}

async function officialScheme() {
  if (chain === 'base') {
    const [accounts, { ExactEvmScheme }] = await Promise.all([
      import('viem/accounts'),
      import('@x402/evm/exact/client'),
    ]);
    const signer = accounts.privateKeyToAccount(accounts.generatePrivateKey());
    return { signer, networks: 'eip155:*', scheme: new ExactEvmScheme(signer) } as const;
  }
  const [kit, { ExactSvmScheme }] = await Promise.all([
    import('@solana/kit'),
    import('@x402/svm/exact/client'),
  ]);
  const signer = await kit.generateKeyPairSigner();
  return { signer, networks: 'solana:*', scheme: new ExactSvmScheme(signer, { rpcUrl }) } as const;
}

async function officialClient() {
  const { wrapFetchWithPayment, x402Client } = await import('@x402/fetch');
  const { signer, networks, scheme } = await officialScheme();
  const payingFetch = wrapFetchWithPayment(fetch, new x402Client().register(networks, scheme));
  async function buy(): Promise<void> {
    const response = await payingFetch(`${url}?text=${encodeURIComponent(freshText())}`);
    if (response.status !== 200) throw new Error(`The official client got ${response.status}`);
    await response.json();
  }
  return { address: signer.address, buy };
}

const { address, buy } = await (buyer === 'official' ? officialClient() : governorOn(buyer));
process.send?.(address);
for await (const [count] of on(process, 'message', { close: ['disconnect'] })) {
  await inFlight(WIDTH, Number(count), buy);
  const { user, system } = process.cpuUsage();
  process.send?.((user + system) / 1000);
}
