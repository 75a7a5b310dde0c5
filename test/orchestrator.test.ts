// The example in examples/orchestrator.js, with every process real and a stand-in for the model.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { json, text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { runCli, startServe } from './support/cli.ts';
import { openTestGovernor, PASSPHRASE } from './support/governor.ts';
import { serveOnLoopback } from './support/official-facilitator.ts';
import { CHAIN_NAMES, startPublicChain } from './support/public-chain.ts';
import { scratchDirectory } from './support/scratch.ts';

const CLIENT = new URL('../src/client/index.ts', import.meta.url).href;
/** The example imports the package, whose build may be missing or stale. */
const FROM_SOURCE = `--import=data:text/javascript,${encodeURIComponent(
  `import { registerHooks } from 'node:module'; registerHooks({ resolve: (name, context, next) => next(name === 'governor' ? ${JSON.stringify(CLIENT)} : name, context) });`,
)}`;

const [FUNDS, BUDGET, PRICE] = [1_000_000n, 37_000, 2000];

async function listen(handle) {
  const server = await serveOnLoopback(handle);
  onTestFinished(server.close);
  return server.url;
}

/** OpenAI's Responses API. The lead calls every researcher, and each buys on the two chains in turn until it is refused. */
function startModel(shopUrl: string) {
  let calls = 0;
  const calling = (name, input) => ({
    type: 'function_call',
    call_id: `call_${++calls}`,
    name,
    arguments: JSON.stringify(input),
    status: 'completed',
  });
  const saying = (words) => [
    {
      type: 'message',
      role: 'assistant',
      status: 'completed',
      content: [{ type: 'output_text', text: words, annotations: [] }],
    },
  ];
  function answer({ instructions, input, tools }) {
    const results = input
      .filter(({ type }) => type === 'function_call_output')
      .map(({ output }) => JSON.stringify(output));
    const [, name] = /researcher "(\w+)"/.exec(instructions) ?? [];
    if (!name)
      return results.length > 0
        ? saying(results.join())
        : tools.map((one) => calling(one.name, { input: 'Go.' }));
    if (results.at(-1)?.includes('BUDGET_EXCEEDED')) return saying('Out of money');
    if (results.length > BUDGET / PRICE) return saying(`Gave up: ${results.at(-1)}`);
    return [
      calling('buy', { url: `${shopUrl}/${CHAIN_NAMES[results.length % 2]}?page=${name}-${results.length}` }),
    ];
  }
  return listen(async (request, response) => {
    if (request.url !== '/v1/responses' || request.headers.authorization !== 'Bearer key')
      return response.writeHead(404).end();
    const output = answer((await json(request)) as any).map((item) => ({ id: `item_${++calls}`, ...item }));
    const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
    response.setHeader('content-type', 'application/json');
    response.end(
      JSON.stringify({ id: `resp_${++calls}`, object: 'response', status: 'completed', output, usage }),
    );
  });
}

test(
  'three children spend one budget on two chains, through a kill of each side',
  { timeout: 180_000 },
  async () => {
    const chains = await Promise.all(CHAIN_NAMES.map(startPublicChain));
    const setUp = await openTestGovernor();
    const { dataDir } = setUp;
    const asOperator = { passphrase: PASSPHRASE };
    await setUp.must('set_passphrase', { new_passphrase: PASSPHRASE });
    const addresses = [];
    for (const [index, chain] of CHAIN_NAMES.entries()) {
      const [wallet, { node, fund, finalize }] = [{ network: 'devnet', chain }, chains[index]];
      await setUp.must('enable_network', { ...wallet, rpc_url: node.url }, asOperator);
      addresses.push((await setUp.must('create_wallet', { ...wallet, ...asOperator })).address);
      await fund(addresses[index], FUNDS);
      finalize();
    }
    const unlockFile = join(scratchDirectory(), 'unlock.key');
    await setUp.must('write_unlock_file', { path: unlockFile, ...asOperator });
    await setUp.close();

    /** One origin, with a seller on each chain behind it. */
    const shopUrl = await listen(async (request, response) => {
      const { pathname, search } = new URL(request.url, 'http://shop');
      const { seller } = chains[CHAIN_NAMES.indexOf(pathname.slice(1) as any)];
      const signature = request.headers['payment-signature'];
      const reply = await fetch(seller.url + search, {
        headers: signature && { 'payment-signature': signature },
      });
      const body = await reply.text();
      if (reply.ok) await onSale(search);
      response
        .writeHead(
          reply.status,
          [...reply.headers].filter(([name]) => /^(payment-|content-type)/.test(name)).flat(),
        )
        .end(body);
    });

    const serve = (port = '0') =>
      startServe(dataDir, ['--port', port], { env: { GOVERNOR_UNLOCK_FILE: unlockFile } });
    let app = await serve();
    const operate = async (...args) => {
      const {
        json: data,
        code,
        stdout,
      } = await runCli(dataDir, [...args, '--json', '--passphrase-stdin'], { stdin: PASSPHRASE });
      expect(code, stdout).toBe(0);
      return data;
    };

    // From funded wallets, these two commands are all the set-up.
    const budget = ['--budget', '0.037 USDC', '--for', '12h', '--networks', 'devnet', '--raise-policy'];
    const { token } = await operate('agent', 'add', 'night', ...budget);
    await operate('permit', 'add', 'devnet', 'shop', shopUrl, '--max-amount', '0.002 USDC');

    const model = { OPENAI_BASE_URL: `${await startModel(shopUrl)}/v1`, OPENAI_API_KEY: 'key' };
    function orchestrate() {
      const child = spawn(
        process.execPath,
        [FROM_SOURCE, 'examples/orchestrator.js', '0.02 USDC', 'Research'],
        {
          cwd: join(import.meta.dirname, '..'),
          env: { ...process.env, ...model, GOVERNOR_URL: app.url, GOVERNOR_TOKEN: token },
          stdio: ['ignore', 'pipe', 'inherit'],
        },
      );
      onTestFinished(() => void child.kill('SIGKILL'));
      return { child, printed: text(child.stdout), exited: once(child, 'exit') };
    }

    // Each side dies just after a seller has been paid, and before the goods arrive.
    const sold: string[] = [];
    async function onSale(page: string) {
      if (sold.includes(page)) return;
      const count = sold.push(page);
      if (count === 4) {
        app.child.kill('SIGKILL');
        await app.exited;
        app = await serve(new URL(app.url).port);
      }
      if (count === 11) first.child.kill('SIGKILL');
    }
    const first = orchestrate();
    expect(await first.exited).toEqual([null, 'SIGKILL']);
    const printed = await orchestrate().printed;
    expect(printed.match(/Out of money/g)).toHaveLength(3);

    app.child.kill('SIGKILL');
    await app.exited;
    const after = await openTestGovernor({ dataDir });
    const { agents } = await after.must('list_agents');
    expect(new Set(agents.map(({ name }) => name))).toEqual(new Set(['critic', 'facts', 'figures', 'night']));
    const [{ settled, held }] = agents.find(({ name }) => name === 'night').spending;
    expect(BUDGET - settled - held).toBe(BUDGET % PRICE);

    // A payment that the crash left unsent is freed once it has expired.
    for (const chain of chains) chain.outlast();
    await after.must('reconcile');
    const { wallets, totals } = await after.must('get_statement', { network: 'devnet', from: 'yesterday' });
    let spent = 0n;
    for (const [index, chain] of CHAIN_NAMES.entries()) {
      const balance = await chains[index].balanceOf(addresses[index]);
      expect(balance).toBeLessThan(FUNDS);
      expect(wallets.find((wallet) => wallet.chain === chain)).toMatchObject({
        status: 'agrees',
        purchases: String(FUNDS - balance),
        open_holds: '0',
        closing_balance: String(balance),
      });
      spent += FUNDS - balance;
    }
    // Each page was paid for once.
    expect(spent).toBe(BigInt(sold.length * PRICE));
    expect(totals.agent[0]).toMatchObject({ name: 'night', total: String(spent) });
    await after.must('verify_audit');
  },
);
