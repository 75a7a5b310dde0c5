// Types the shell commands of the README and the guides at a terminal, in order and from an empty start.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { globSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { marked } from 'marked';
import { describe, expect, onTestFinished, test } from 'vitest';
import { faults } from './support/faulty-rpc.ts';
import { PASSPHRASE } from './support/governor.ts';
import { PROVIDER_KEY, startModelProvider } from './support/model-provider.ts';
import { inOwnNetwork, offlineExcept } from './support/offline.ts';
import { startEndpoint } from './support/own-endpoint.ts';
import { startPostgres } from './support/postgres.ts';
import { startPublicChain } from './support/public-chain.ts';
import { scratchDirectory } from './support/scratch.ts';
import { loopbackCertificate } from './support/tls.ts';

const ROOT = join(import.meta.dirname, '..');
/** The launcher's and isolation's own tests run these. */
const TESTED_ELSEWHERE = /^npm |^sudo /;

const commandsIn = (page: string) =>
  marked
    .lexer(readFileSync(join(ROOT, page), 'utf8'))
    .flatMap((token) =>
      token.type === 'code' && token.lang === 'sh' ? token.text.replaceAll('\\\n', '').split('\n') : [],
    )
    .filter((command) => !TESTED_ELSEWHERE.test(command));

/** `swaps` put stand-ins in place of outside services. `secret` answers a prompt that is not for the passphrase. */
async function follow(
  page: string,
  { home = scratchDirectory(), standIns = [], swaps = {}, secret = '', before = () => {} }: any = {},
) {
  // The guides name fixed ports, so they get a network of their own.
  const inside = await offlineExcept(standIns.map((url) => Number(new URL(url).port)));
  writeFileSync(join(home, 'governor'), `#!/bin/sh\nexec node '${ROOT}/bin/governor.js' "$@"\n`, {
    mode: 0o755,
  });
  const env: any = {
    HOME: home,
    SHELL: '/bin/bash',
    PATH: `${home}:${dirname(process.execPath)}:${process.env.PATH}`,
  };
  let shown = '';

  async function type(command: string) {
    const [program, ...args] = [...inside, 'script', '-qefc', command, '/dev/null'];
    const terminal = spawn(program, args, { cwd: home, env });
    const exited = once(terminal, 'close');
    onTestFinished(async () => {
      terminal.kill();
      await exited;
    });
    let output = '';
    const serving = Promise.withResolvers<number[]>();
    terminal.stdout.on('data', (chunk) => {
      output += stripVTControlCharacters(String(chunk));
      const prompt = /.*: $/.exec(output)?.[0];
      if (prompt) terminal.stdin.write(`${/passphrase/i.test(prompt) ? PASSPHRASE : secret}\r`);
      if (output.includes('Governor is serving')) serving.resolve([0]);
    });
    const [code] = await Promise.race([exited, serving.promise]);
    shown += `$ ${command}\n${output}\n`;
    expect(code, shown).toBe(0);
  }

  const commands = commandsIn(page);
  if (!commands.some((command) => command.startsWith('governor serve'))) await type('governor serve');
  for (const written of commands) {
    await before(written, { env, shown });
    const token = shown.match(/gov_[\w-]{40,}/g)?.at(-1) ?? '';
    const command = Object.entries<string>({ ...swaps, 'gov_...': token }).reduce(
      (text, [from, to]) => text.replaceAll(from, to),
      written,
    );
    const [, name, value] = /^export (\w+)=(.*)/.exec(command) ?? [];
    if (name) env[name] = value;
    else await type(command);
  }
  return shown;
}

const guides = {
  async 'README.md'(page) {
    expect(await follow(page)).toContain('"keywords":["budgets"');
  },

  async 'docs/quick-start.md'(page) {
    expect(await follow(page)).toMatch(/"SETTLED"[^]*"ALREADY_SETTLED"[^]*"BUDGET_EXCEEDED"[^]*--top-up/);
  },

  async 'docs/guides/buy-apis.md'(page) {
    expect(await follow(page)).toMatch(
      /"keywords":\["budgets"[^]*"token":"gov_[^]*reader[^]*Agrees with the chain/,
    );
  },

  async 'docs/guides/coding-agent.md'(page) {
    const [provider, home] = [await startModelProvider(), scratchDirectory()];
    onTestFinished(provider.close);
    const turn = {
      model: 'claude-opus-5-6',
      max_tokens: 1000,
      messages: [{ role: 'user', content: 'Hello.' }],
    };
    const claude = `curl --fail-with-body -H "Authorization: Bearer $ANTHROPIC_AUTH_TOKEN" -H 'anthropic-version: 2023-06-01' \
      --json '${JSON.stringify(turn)}' $ANTHROPIC_BASE_URL/v1/messages`;
    writeFileSync(join(home, 'claude'), `#!/bin/sh\n${claude}\n`, { mode: 0o755 });
    const swaps = { 'add anthropic': `add anthropic --base-url ${provider.url}` };

    const shown = await follow(page, { home, standIns: [provider.url], swaps, secret: PROVIDER_KEY });
    expect(shown).toMatch(/Hello there[^]*By model[^]*claude-opus-5-6[^]*Hello there/);
  },

  async 'docs/guides/real-money.md'(page) {
    const base: any = await startPublicChain('base');
    const [{ v2: seller }, mainnet] = [await base.startOfficial(), await base.startNode()];
    mainnet.fault = faults.changing({ eth_chainId: () => '0x2105' });
    const shown = await follow(page, {
      standIns: [base.node.url, seller.url, mainnet.url],
      swaps: {
        'enable devnet': `enable devnet --rpc-url ${base.node.url}`,
        'https://api.example.com': seller.url,
        'https://node.example.com': mainnet.url,
      },
      before: (command, seen) =>
        command.includes('permit add') && base.fund(seen.shown.match(/0x\w{40}/)[0], 1_000_000n),
    });
    expect([shown.includes('{"city":"Oslo"}'), await base.balanceOf(base.seller.payTo)]).toEqual([
      true,
      2000n,
    ]);
  },

  async 'docs/guides/sell.md'(page) {
    const [base, endpoint]: any = [await startPublicChain('base'), await startEndpoint()];
    const { facilitatorUrl } = await base.startOfficial();
    const shown = await follow(page, {
      standIns: [base.node.url, facilitatorUrl, endpoint.url],
      swaps: {
        'http://127.0.0.1:3000/forecast': endpoint.url,
        'network devnet': `network devnet --rpc-url ${base.node.url} --facilitator-url ${facilitatorUrl}`,
      },
      secret: 'Bearer paid-orders-only',
    });
    expect(shown).toMatch(/Sunny[^]*Sunny[^]*SETTLED[^]*https:\/\/shop.example.com\/api\/forecast/);
    expect(endpoint.requests.at(-1).headers.authorization).toBe('Bearer paid-orders-only');
  },

  async 'docs/guides/team.md'(page) {
    const [postgres, receiver, home] = [await startPostgres(), await startEndpoint(), scratchDirectory()];
    onTestFinished(() => postgres.close());
    const { certFile } = await loopbackCertificate(home);
    const shown = await follow(page, {
      home,
      standIns: [postgres.url, receiver.url],
      swaps: {
        'postgres://governor:PASSWORD@db.example.com/governor': postgres.url,
        'governor.example.com': '127.0.0.1',
      },
      secret: receiver.url,
      before(command, { env }) {
        if (!command.includes('remote connect')) return;
        // From here on it is the laptop, which trusts the certificate and knows nothing of the database.
        const trust = { NODE_EXTRA_CA_CERTS: certFile, CURL_CA_BUNDLE: certFile };
        Object.assign(env, trust, {
          HOME: scratchDirectory(),
          GOVERNOR_DATABASE_URL: undefined,
          GOVERNOR_UNLOCK_FILE: undefined,
        });
      },
    });
    expect(shown).toMatch(/"SETTLED"[^]*By tag[^]*research/);
    expect(receiver.requests).toHaveLength(1);
  },
};

test('every guide is followed here', () => {
  const pages = globSync(['README.md', 'docs/quick-start.md', 'docs/guides/*.md'], { cwd: ROOT });
  expect(pages.toSorted()).toEqual(Object.keys(guides).toSorted());
});

describe.skipIf(inOwnNetwork().length === 0)('following', () => {
  for (const [page, check] of Object.entries(guides)) test(page, () => check(page), 180_000);
});
