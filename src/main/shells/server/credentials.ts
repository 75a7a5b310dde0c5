import type { IncomingMessage } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import type { Context } from 'hono';
import { PASSPHRASE_HEADER } from '../../../shared/headers.ts';
import type { Call } from '../../platform/operations/operation.ts';

export type RequestContext = Context<{ Bindings: HttpBindings }>;

export const tokenIn = ({ headers }: IncomingMessage) =>
  /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1] ?? '';

/** A passphrase unlocks only the call that carries it. The signal lets an interrupted command stop its run. */
export function operatorCall({ env, req }: RequestContext): Call {
  const encoded = env.incoming.headers[PASSPHRASE_HEADER];
  const passphrase = typeof encoded === 'string' ? Buffer.from(encoded, 'base64').toString() : undefined;
  return { caller: { role: 'operator' }, passphrase, signal: req.raw.signal };
}
