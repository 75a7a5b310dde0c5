import { LRUCache } from 'lru-cache';
import type { z } from 'zod';
import { GovernorError, messageOf } from '../../shared/errors.ts';
import type { Chain } from '../../shared/networks.ts';
import { createConnections, exchange } from '../platform/http/client.ts';
import { jsonOf } from '../platform/http/json.ts';
import { schemeOf } from './families.ts';
import { authorizeWith, type Credentials } from './x402/facilitator-credentials.ts';
import { checkFacilitator, requireAuthorized } from './x402/facilitator-support.ts';
import { type FacilitatorRequest, receipt, verifyReply } from './x402/wire.ts';

/** A facilitator may wait 30 s for a confirmation. */
const SETTLE_TIMEOUT_MS = 40_000;
const VERIFY_TIMEOUT_MS = 15_000;
const MAX_REPLY_BYTES = 256 * 1024;
const EXTRA_KEPT_MS = 60_000;
const FAILURE_KEPT_MS = 60_000;

/** Any x402 facilitator, by URL. Each call throws FACILITATOR_UNAVAILABLE when it gets no usable answer. */
export function createFacilitatorClient(url: string, chain: Chain, credentials?: Credentials) {
  const authorize = authorizeWith(credentials);
  const connections = createConnections();
  const failures = new LRUCache<string, Error>({ max: 1, ttl: FAILURE_KEPT_MS });

  async function ask<Reply>(path: string, schema: z.ZodType<Reply>, request: FacilitatorRequest) {
    const target = new URL(url);
    target.pathname = target.pathname.replace(/\/*$/, path);
    const proof = authorize('POST', target);
    const reply = await exchange(connections, {
      url: target,
      method: 'POST',
      headers: { ...proof, 'content-type': 'application/json' },
      body: JSON.stringify(request),
      timeoutMs: path === '/settle' ? SETTLE_TIMEOUT_MS : VERIFY_TIMEOUT_MS,
      maxBodyBytes: MAX_REPLY_BYTES,
    }).catch((error: unknown) => {
      throw unavailable(messageOf(error));
    });
    requireAuthorized(reply.status, proof);
    // Some facilitators give their verdict on a bad payment with status 400.
    const answer = reply.status < 500 ? schema.safeParse(jsonOf(reply.body)).data : undefined;
    if (answer === undefined) throw unavailable(`gave no usable answer to ${path} (HTTP ${reply.status})`);
    return answer;
  }

  const extras = new LRUCache<string, Record<string, unknown>>({
    max: 1,
    ttl: EXTRA_KEPT_MS,
    async fetchMethod() {
      const kinds = await checkFacilitator(url, chain, schemeOf(chain, 'exact'), authorize);
      const support = kinds.find(({ x402Version }) => x402Version === 2);
      if (!support) throw unavailable('does not speak x402 v2');
      return support.extra;
    },
  });

  return {
    /** What an offer must say for this facilitator, such as its fee payer. `fresh` asks again, which shows whether it is up. */
    extra: ({ fresh = false } = {}) => extras.forceFetch(url, { forceRefresh: fresh }),
    async verify(request: FacilitatorRequest) {
      try {
        const verdict = await ask('/verify', verifyReply, request);
        failures.clear();
        return verdict;
      } catch (error) {
        if (error instanceof Error) failures.set(url, error);
        throw error;
      }
    },
    /** Why it could not verify the latest payment, if that was lately. It may list its chains and still do that. */
    latestFailure: () => failures.get(url),
    settle: (request: FacilitatorRequest) => ask('/settle', receipt, request),
    /** Lets calls under way finish, which `close` does not. */
    retire: () => connections.close().catch(() => {}),
    close: () => connections.destroy(),
  };
}

function unavailable(problem: string): GovernorError {
  return new GovernorError('FACILITATOR_UNAVAILABLE', `The facilitator ${problem}. Try again shortly.`);
}
