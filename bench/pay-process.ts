// One party of the /pay benchmark, in a process of its own, so that its CPU and memory are nobody else's.
import { on } from 'node:events';
import { z } from 'zod';
import { freshText, inFlight, median, openCore, ROOMY } from './harness.ts';

const PASSPHRASE = 'only for this benchmark';

const { role, rpcUrl, url, token, payTo } = z
  .object({
    role: z.enum(['seller', 'governor', 'official', 'plain']),
    rpcUrl: z.string(),
    /** The facilitator for the seller, and the seller for the others. */
    url: z.string(),
    token: z.string().default(''),
    payTo: z.string().default(''),
  })
  .parse(JSON.parse(process.argv[2] ?? ''));
const roundSchema = z.object({ bytes: z.int(), count: z.int(), width: z.int(), upload: z.int().default(0) });
export type Round = z.input<typeof roundSchema>;

await using cleanup = new AsyncDisposableStack();
let send = fetch;

async function seller(): Promise<string> {
  const [{ default: express }, { paymentMiddleware, x402ResourceServer }, core, svm, support] =
    await Promise.all([
      import('express'),
      import('@x402/express'),
      import('@x402/core/server'),
      import('@x402/svm/exact/server'),
      import('../test/support/official-facilitator.ts'),
    ]);
  const server = new x402ResourceServer(new core.HTTPFacilitatorClient({ url }));
  await server.register(support.DEVNET, new svm.ExactSvmScheme()).initialize();
  const accepts = { scheme: 'exact', network: support.DEVNET, price: '$0.002', payTo } as const;
  const goods = Buffer.alloc(100e6, 'Some goods. ');
  const app = express()
    .use(paymentMiddleware({ '/bytes': { accepts } }, server, undefined, undefined, false))
    .all('/bytes', (request, response) =>
      request.resume().on('end', () => {
        const body = goods.subarray(0, Number(request.query.size));
        response.writeHead(200, { 'content-type': 'text/plain', 'content-length': body.length }).end(body);
      }),
    );
  return cleanup.adopt(await support.serveOnLoopback(app), (one) => one.close()).url;
}

async function governor(): Promise<string> {
  const { serve } = await import('../src/main/shells/server/serve.ts');
  const core = await openCore(cleanup);
  const network = 'devnet';
  const operate = (name: string, input: object) => core.operate(name, { network, ...input }, PASSPHRASE);
  await core.operate('set_passphrase', { new_passphrase: PASSPHRASE });
  await operate('enable_network', { rpc_url: rpcUrl });
  const { address } = await operate('create_wallet', { passphrase: PASSPHRASE });
  await operate('set_policy', ROOMY);
  await operate('add_permit', { permit_id: 'shop', match: url, max_amount: '2000' });
  const agent = await core.operate('add_agent', { name: 'caller', networks: [network] }, PASSPHRASE);
  const api = cleanup.adopt(await serve(core.governor, { port: 0 }), (one) => one.close());
  return [address, api.url, agent.token].join(' ');
}

async function official(): Promise<string> {
  const [{ generateKeyPairSigner }, { wrapFetchWithPayment, x402Client }, { ExactSvmScheme }] =
    await Promise.all([import('@solana/kit'), import('@x402/fetch'), import('@x402/svm/exact/client')]);
  const signer = await generateKeyPairSigner();
  send = wrapFetchWithPayment(
    fetch,
    new x402Client().register('solana:*', new ExactSvmScheme(signer, { rpcUrl })),
  );
  return signer.address;
}

/** Gives the time to the first byte. The body is read and dropped, which is the least that a buyer can do with it. */
async function buy(bytes: number, upload: number): Promise<number> {
  const startMs = performance.now();
  const response = await send(`${url}/bytes?size=${bytes}&text=${encodeURIComponent(freshText())}`, {
    headers: token ? { authorization: `Bearer ${token}` } : {},
    ...(upload > 0 && { method: 'POST', body: Buffer.alloc(upload) }),
  });
  let [firstMs, received] = [0, 0];
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    firstMs ||= performance.now() - startMs;
    received += chunk.length;
  }
  if (response.status !== 200 || received !== bytes) throw new Error(`${role} got HTTP ${response.status}`);
  return firstMs;
}

process.send?.(await { seller, governor, official, plain: async () => '' }[role]());
for await (const [message] of on(process, 'message', { close: ['disconnect'] })) {
  const { bytes, count, width, upload } = roundSchema.parse(JSON.parse(String(message)));
  const firstBytesMs: number[] = [];
  await inFlight(width, count, async () => void firstBytesMs.push(await buy(bytes, upload)));
  const { user, system } = process.cpuUsage();
  process.send?.(`${(user + system) / 1000} ${median(firstBytesMs)} ${process.memoryUsage.rss() / 2 ** 20}`);
}
