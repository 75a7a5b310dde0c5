import type { IncomingMessage } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import type { Context } from 'hono';
import { PASSPHRASE_HEADER } from '../../../shared/headers.ts';
import type { Log } from '../../platform/log/log.ts';
import { withoutValuesOf } from '../../platform/log/redact.ts';
import type { Call } from '../../platform/operations/operation.ts';

export type RequestContext = Context<{ Bindings: HttpBindings }>;

export const tokenIn = ({ headers }: IncomingMessage) =>
  /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1] ?? '';

/** Hides the secrets in a request's headers and query, because an unexpected error may quote the keys for a seller. */
export function requestLog(log: Log, { headers, url = '' }: IncomingMessage): Log {
  return (message, severity) => {
    const query = Object.fromEntries(new URLSearchParams(url.replace(/^[^?]*/, '')));
    log(withoutValuesOf({ headers, query }, message), severity);
  };
}

/** A passphrase unlocks only the call that carries it. The signal lets an interrupted command stop its run. */
export function operatorCall({ env, req }: RequestContext): Call {
  const encoded = env.incoming.headers[PASSPHRASE_HEADER];
  const passphrase = typeof encoded === 'string' ? Buffer.from(encoded, 'base64').toString() : undefined;
  return { caller: { role: 'operator' }, passphrase, signal: req.raw.signal };
}
