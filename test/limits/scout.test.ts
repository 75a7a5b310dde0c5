import { expect, onTestFinished, vi } from 'vitest';
import { sendable } from '../../src/main/features/agents/scout/questions.ts';
import { listing, offer, startRegistry } from '../support/bazaar-registry.ts';
import { startGemini } from '../support/gemini-governor.ts';
import { inJson } from '../support/gemini-stand-in.ts';
import { openCore } from '../support/limits-core.ts';
import { answeredIn, fakeTimers, kept, LEFT_OUT, list, refuse, tryEach, x } from '../support/limits.ts';
import { serveOnLoopback } from '../support/official-facilitator.ts';

async function openScout() {
  const [registry, gemini] = [await startRegistry([listing('keywords')]), await startGemini()];
  const core = await openCore({ env: { ...registry.env, ...gemini.env } });
  async function search(plain = true) {
    const found = await core.operate('search_services', { network: 'devnet', query: 'keywords', plain });
    return found.errors.length === 0 ? found : refuse(found.errors.join());
  }
  const finds = (...resources: object[]) => ((registry.search = () => ({ resources })), search());
  return { ...core, registry, gemini, search, finds };
}

const words = (count: number) => list(count, (at) => `word${at}`).join(' ');

tryEach('queries', () => null, [
  ['how many', 3, (n) => kept(sendable(list(n, String), '').length === n), LEFT_OUT],
  ['characters', 120, (n) => kept(sendable([x(n)], '')[0] === x(n)), LEFT_OUT],
  ['words in a row from the task', 7, (n) => sendable([words(n)], words(20)), /not quote/],
]);

tryEach(
  'a search',
  openScout,
  [
    [
      "a reply's bytes",
      2_000_000,
      (n, { registry, search }) => {
        registry.search = (_, response) => void response.end('{"resources":[]}'.padEnd(n));
        return search();
      },
    ],
    [
      'seconds for a request',
      12,
      (n, { registry, search }) =>
        answeredIn(n, (delay) => {
          registry.search = (_, response) => void delay().then(() => response.end('{"resources":[]}'));
          return search();
        }),
    ],
    [
      'candidates',
      12,
      async (n, { finds }) => kept(!(await finds(...list(n, (at) => listing(`a${at}`)))).partial_results),
      LEFT_OUT,
    ],
    [
      "a listing's offers",
      20,
      async (n, { finds }) => {
        const accepts = list(n, (at) => offer(at < n - 1 ? { scheme: 'upto' } : {}));
        kept((await finds(listing('a', { accepts }))).left_out === 0);
      },
      LEFT_OUT,
    ],
    [
      "a description's characters",
      500,
      async (n, { finds }) =>
        kept((await finds(listing('a', { description: x(n) }))).candidates[0].description === x(n)),
      LEFT_OUT,
    ],
  ],
  [
    [
      'listings that are paged through',
      1000,
      async (n) => {
        const registry = await startRegistry(
          list(n, (at) => listing(at === n - 1 ? 'keywords' : `other${at}`)),
        );
        registry.search = null;
        const { operate } = await openCore({ env: registry.env });
        const found = await operate('search_services', { network: 'devnet', query: 'keywords' });
        expect(found.partial_results).toBe(found.candidates.length === 0);
        kept(found.candidates.length);
      },
      LEFT_OUT,
    ],
    [
      'seconds for a question',
      20,
      (n, { gemini, search }) =>
        answeredIn(n, (delay) => {
          gemini.plan = () => delay().then(() => inJson({ queries: ['keywords'] }));
          return search(false);
        }),
    ],
    [
      'seconds for the pass',
      60,
      async (n) => {
        // No one request may take that long, so it is spent on six pages.
        const server = await serveOnLoopback(({ url }, response) => {
          if (!url!.includes('/resources')) return void response.writeHead(404).end();
          vi.advanceTimersByTime((n * 1000 - 1) / 6);
          response.end(JSON.stringify({ items: [listing('keywords')], pagination: { total: 6 } }));
        });
        onTestFinished(() => server.close());
        const { operate } = await openCore({ env: { GOVERNOR_BAZAAR_URL: server.url } });
        const restore = fakeTimers();
        const { status, summary } = await operate('search_services', {
          network: 'devnet',
          query: 'keywords',
        }).finally(restore);
        if (status !== 'COMPLETED') refuse(summary);
      },
    ],
    [
      "the task's characters that the model sees",
      12_000,
      async (n, { gemini, operate }) => {
        let seen = '';
        gemini.plan = ({ task }) => ((seen = task), inJson({ queries: ['keywords'] }));
        await operate('run_task', { task: x(n), discover_vendors: true });
        expect(seen).toHaveLength(12_000);
        kept(seen === x(n));
      },
      LEFT_OUT,
    ],
  ],
);
