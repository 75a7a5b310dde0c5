import type { MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';

/**
 * Hono's limit turns every body into a web stream, which costs more than the rest of a small request.
 * Node holds a request to the length that it declares, so only the others need it.
 */
export function limitBody(options: Parameters<typeof bodyLimit>[0]): MiddlewareHandler {
  const measure = bodyLimit(options);
  return (context, next) =>
    Number(context.req.header('content-length')) <= options.maxSize ? next() : measure(context, next);
}
