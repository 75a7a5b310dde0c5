import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { createClient } from '../../src/client/index.ts';
import { createHealth } from '../../src/main/shells/server/health.ts';
import { createGuessLimit } from '../../src/main/shells/server/operator/guesses.ts';
import { serve } from '../../src/main/shells/server/serve.ts';
import { refused } from '../../src/shared/reply.ts';
import { openCore } from '../support/limits-core.ts';
import { counter, dataOf, KIB, refuse, stillClock, tryEach, x } from '../support/limits.ts';
import { connectMcp } from '../support/mcp.ts';
import { serveOnLoopback } from '../support/official-facilitator.ts';
import { startTlsServer } from '../support/remote.ts';

const HEAD = 'name: A\nsteps: [{id: a, tool: get_budget}]\n';

async function openServer() {
  const { governor, agent } = await openCore();
  const server = await serve(governor, { port: 0 });
  onTestFinished(() => server.close());
  const headers = { authorization: `Bearer ${agent.token}`, 'content-type': 'application/json' };
  return {
    url: server.url,
    token: agent.token,
    headers,
    post: async (name: string, body: string) =>
      dataOf(await (await fetch(`${server.url}/v1/${name}`, { method: 'POST', headers, body })).json()),
  };
}

tryEach(
  'HTTP',
  openServer,
  [
    [
      "a body's JSON values",
      2_500_000,
      async (n, { post }) => {
        const head = JSON.stringify({
          content: 'name: A\ninputs: {a: {type: object}}\nsteps: [{id: a, tool: get_budget}]',
        }).slice(0, -1);
        await post('workflow_price', `${head},"inputs":{"a":{"b":[${'0,'.repeat(n - 5)}0]}}}`);
      },
    ],
    [
      "a workflow's body",
      32 * KIB * KIB,
      (n, { post }) => post('workflow_price', JSON.stringify({ content: HEAD }).padEnd(n)),
    ],
    ['any other body', KIB * KIB, (n, { post }) => post('logic_worlds', '{}'.padEnd(n))],
    [
      'a body over MCP',
      KIB * KIB,
      async (n, { url, headers }) => {
        const body = JSON.stringify({
          jsonrpc: '2.0',
          id: 1,
          method: 'tools/call',
          params: { name: 'workflow_check', arguments: { content: HEAD } },
        }).padEnd(n);
        const reply = await fetch(`${url}/mcp`, {
          method: 'POST',
          headers: { ...headers, accept: 'application/json, text/event-stream' },
          body,
        });
        const answer = await reply.text();
        if (!answer.includes('"result"')) refuse(answer);
      },
    ],
  ],
  [
    [
      'KiB through `governor mcp`',
      1023,
      async (n, { url, token }) => {
        const { call } = await connectMcp(url, token, { transport: 'stdio' });
        dataOf(
          await call('workflow_price', {
            content: 'name: A\ninputs: {a: {type: text}}\nsteps: [{id: a, tool: get_budget}]',
            inputs: { a: x(n * KIB) },
          }),
        );
      },
      /1048576/,
    ],
  ],
);

tryEach(
  'rates',
  stillClock,
  [
    [
      'wrong passphrases at once',
      5,
      async (n, clock) => {
        const limit = createGuessLimit(clock.now);
        for (let guess = 0; guess < n; guess++)
          await limit('one', async () => refused('WRONG_PASSPHRASE', ''));
      },
      /in 2 s/,
    ],
    [
      'seconds short of 1000 that the longest wait for a guess is',
      100,
      async (n, clock) => {
        const limit = createGuessLimit(clock.now);
        const guess = () => limit('one', async () => refused('WRONG_PASSPHRASE', ''));
        for (let wrong = 0; wrong < 20; wrong++) {
          clock.skip(900_000);
          await guess();
        }
        clock.skip((1000 - n) * 1000);
        await guess();
      },
      /in 1 s/,
    ],
  ],
  [
    [
      'seconds for the ledger to be read',
      2,
      async (n) => {
        dataOf(await createHealth({ readLedger: () => sleep(n * 1000 - 300) } as any).readiness());
      },
      /cannot be read/,
    ],
    [
      "a client's retries",
      5,
      async (n) => {
        let failures = 0;
        const server = await serveOnLoopback((_, response) =>
          ++failures > n ? response.end('{"ok":true,"code":"OK","data":{}}') : response.destroy(),
        );
        onTestFinished(() => server.close());
        dataOf(await createClient({ url: server.url, token: 'gov_a' }).call('list_guards', {}));
      },
      /APP_UNREACHABLE/,
    ],
  ],
);

async function openRemote() {
  const clock = stillClock();
  const { tryPassphrase, askWith, laptop } = await startTlsServer({ now: clock.now });
  const ask = askWith((await tryPassphrase()).data.token);
  return {
    clock,
    laptop,
    upTo: counter(),
    operate: async (name: string, input = {}) => dataOf(await ask(name, input)),
  };
}

tryEach(
  'a remote operator',
  openRemote,
  [],
  [
    [
      'seconds of a sign-in',
      14 * 86_400 - 1,
      async (n, { clock, operate, upTo }) => {
        await upTo(n, (_, seconds) => clock.skip(seconds * 1000), n);
        await operate('list_agents');
      },
      /sign.in/i,
    ],
    [
      'an upload',
      100_000_000,
      async (n, { laptop, operate }) => {
        const path = join(laptop, 'facts.json');
        writeFileSync(path, '["a(1)."]'.padEnd(n));
        expect(await operate('logic_import', { path })).toMatchObject({ added: 1 });
      },
    ],
  ],
);
