// The routes that pass another server's reply on as it arrives. They write to Node's response themselves, because Hono
// rewrites paths and answers HEAD itself.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { GOODS_PATH, PAY_PATH } from '../../../shared/pay-route.ts';
import { describeError } from '../../platform/log/log.ts';
import type { RouteParts } from './admission.ts';
import { requestLog } from './credentials.ts';
import type { Metrics } from './metrics.ts';
import { callModel } from './models.ts';
import { pay, sendGoods } from './pay/routes.ts';

function routeFor({ url = '', method }: IncomingMessage) {
  if (url.startsWith(PAY_PATH)) return { name: '/pay', handle: pay };
  if (url.startsWith(GOODS_PATH) && method === 'GET') return { name: '/v1/goods', handle: sendGoods };
  return /^\/models([/?]|$)/.test(url) ? { name: '/models', handle: callModel } : null;
}

/** Gives a listener that says whether it took the request. */
export function streamingRoutes(parts: RouteParts, metrics: Metrics | null) {
  return (incoming: IncomingMessage, outgoing: ServerResponse): boolean => {
    const route = routeFor(incoming);
    if (!route) return false;
    metrics?.measureStream(route.name, outgoing);
    route.handle(parts, incoming, outgoing).catch((error: unknown) => {
      requestLog(parts.governor.log, incoming)(describeError(error), 'ERROR');
      outgoing.destroy();
    });
    return true;
  };
}
