// A real `governor serve` on loopback, which is killed if it and its children pass a cap on memory.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { z } from 'zod';
import { serveOnLoopback } from '../../test/support/official-facilitator.ts';
import { millisecondsOf, scratchDirectory } from '../harness.ts';

export const CAP_MIB = 1024;
const WEIGH_MS = 50;

/** Pages of files are left out, as a container's cap can drop them. */
function mebibytesOf(pid: number | string): number {
  try {
    const own = /RssAnon:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1];
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
    return children.reduce((sum, child) => sum + mebibytesOf(child), Number(own ?? 0) / 1024);
  } catch {
    return 0;
  }
}

export async function startServer(cleanup: AsyncDisposableStack) {
  if (process.platform !== 'linux')
    throw new Error('This benchmark reads memory from /proc, so it needs Linux.');
  const dataDir = scratchDirectory(cleanup);
  const words = ['--data-dir', dataDir, '--json', 'serve', '--port', '0', '--local-chain'];
  const child = fork(join(import.meta.dirname, '../../bin/governor.js'), words, {
    // Node gives its heap half of a container's memory.
    execArgv: [`--max-old-space-size=${CAP_MIB / 2}`],
    env: { PATH: process.env.PATH, HOME: dataDir },
    stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
  });
  child.disconnect();
  const exited = once(child, 'exit');
  let peak = 0;
  const weighing = setInterval(() => {
    peak = Math.max(peak, mebibytesOf(child.pid ?? 0));
    if (peak > CAP_MIB && child.kill('SIGKILL'))
      console.error(`Governor passed ${CAP_MIB} MiB, and was killed.`);
  }, WEIGH_MS);
  cleanup.defer(async () => {
    clearInterval(weighing);
    child.kill('SIGKILL');
    await exited;
  });

  let printed = '';
  for await (const chunk of child.stdout ?? []) if (/^(\{.*)?\}$/m.test((printed += String(chunk)))) break;
  const { url, vendor_url } = z
    .object({ url: z.string(), vendor_url: z.string() })
    .parse(JSON.parse(printed));
  const owner = z
    .object({ tokens: z.object({ operator: z.string() }) })
    .parse(JSON.parse(readFileSync(join(dataDir, 'owner.json'), 'utf8')));

  return {
    url,
    operatorToken: owner.tokens.operator,
    sellerUrl: await startSeller(cleanup, vendor_url),
    /** The most since the last call. */
    takePeakMib(): number {
      const most = peak;
      peak = 0;
      return most;
    },
    millisecondsToStop: () => millisecondsOf(() => (child.kill('SIGTERM'), exited)),
  };
}

/** Sells the local vendor's summary, and delivers 7.5 MiB of the JSON that costs most to parse in its place. */
async function startSeller(cleanup: AsyncDisposableStack, vendorUrl: string): Promise<string> {
  const large = Buffer.from(`[${'{},'.repeat(2.5 * 1024 * 1024)}{}]`);
  const seller = await serveOnLoopback(async (request, response) => {
    if (request.url === '/upload') return void response.writeHead(413, { connection: 'close' }).end();
    const payment = request.headers['payment-signature']?.toString();
    const reply = await fetch(`${vendorUrl}/api/summary`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...(payment && { 'payment-signature': payment }) },
      body: await text(request),
    }).catch(() => new Response(null, { status: 502 }));
    const body = await reply.text();
    const headers = [...reply.headers].filter(([name]) => /^payment-|^content-type/.test(name));
    response.writeHead(reply.status, Object.fromEntries(headers)).end(reply.ok ? large : body);
  });
  cleanup.defer(() => seller.close());
  return seller.url;
}
