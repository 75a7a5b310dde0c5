import { json } from 'node:stream/consumers';
import { serveOnLoopback } from './official-facilitator.ts';
import { createPublicLimits, TOO_MANY_REQUESTS } from './public-limits.ts';
import { onTestFinished } from './teardown.ts';

interface Call {
  method: string;
  params: any[];
}

/** A JSON-RPC answer, a bare HTTP status, or a broken connection. */
type Answer =
  { result?: any; error?: object } | { status: number; headers?: Record<string, string> } | 'hang up';

/** `forward` asks the real node, with another call if given one. */
export type Fault = (call: Call, forward: (call?: Call) => Promise<any>) => Answer | Promise<Answer>;

function only(method: string, fault: Fault): Fault {
  return (call, forward) => (call.method === method ? fault(call, forward) : forward());
}

function changing(changes: Record<string, (result: any) => unknown>): Fault {
  return async ({ method }, forward) => {
    const answer = await forward();
    const change = changes[method];
    return change && 'result' in answer ? { result: change(answer.result) } : answer;
  };
}

export const faults = {
  only,
  changing,
  none: ((_call, forward) => forward()) as Fault,
  down: (() => 'hang up') as Fault,
  rateLimited:
    (retryAfterSeconds = 1): Fault =>
    () => ({ status: 429, headers: { 'retry-after': String(retryAfterSeconds) } }),

  /** A load balancer that sends history calls to a node stuck at `slot`, and the rest to a healthy one. */
  lagging:
    (slot: number): Fault =>
    (call, forward) => {
      if (call.method === 'getSignaturesForAddress' && call.params[1].minContextSlot > slot) {
        return { error: { code: -32016, message: 'Minimum context slot has not been reached' } };
      }
      return changing({
        getSignaturesForAddress: (entries) => entries.filter((entry: { slot: number }) => entry.slot <= slot),
        getTransaction: (found) => (found?.slot <= slot ? found : null),
      })(call, forward);
    },

  /** A node that keeps nothing from before `slot`. */
  pruned: (slot: number) =>
    changing({
      getFirstAvailableBlock: () => slot,
      getSignaturesForAddress: (entries) => entries.filter((entry: { slot: number }) => entry.slot >= slot),
      getTransaction: (found) => (found?.slot >= slot ? found : null),
    }),
};

/**
 * A proxy in front of a node, with the public endpoints' limits. Assign `fault` to make it misbehave, `target` to swap
 * the chain behind it, or `isLimited` to make it a paid node. `node` is how it behaves with no fault.
 */
export async function startFaultyRpc(
  target: string,
  { node = faults.none, admits = createPublicLimits() } = {},
) {
  const server = await serveOnLoopback(async (request, response) => {
    const { id, ...asked } = (await json(request)) as Call & { id: unknown };
    proxy.calls.push(asked.method);
    const headers = { 'content-type': 'application/json' };
    const ask = async (call: Call) => {
      const body = JSON.stringify({ jsonrpc: '2.0', id, ...call });
      return (await fetch(proxy.target, { method: 'POST', headers, body })).json();
    };
    const forward = async (call = asked) => node(call, (changed = call) => ask(changed));
    const isRefused = proxy.isLimited && !admits(asked.method);
    if (isRefused) proxy.refused.push(asked.method);
    let answer;
    try {
      answer = isRefused ? TOO_MANY_REQUESTS : await proxy.fault(asked, forward);
    } catch (error: any) {
      // At the end of a test, the chain may stop before its node.
      if (error.message !== 'fetch failed') throw error;
      answer = 'hang up' as const;
    }

    if (answer === 'hang up') response.destroy();
    else if ('status' in answer) response.writeHead(answer.status, answer.headers).end();
    else response.writeHead(200, headers).end(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
  });
  onTestFinished(() => server.close());

  const proxy = {
    url: server.url,
    target,
    fault: faults.none,
    isLimited: true,
    calls: [] as string[],
    refused: [] as string[],
  };
  return proxy;
}
