// What the isolated service answers on the operator's socket. Any program of the operator's user can connect, so a
// caller may read and tighten, and needs the passphrase for the rest. It never names one of the service's files.
import type { EventEmitter } from 'node:events';
import type { HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import { streamSSE } from 'hono/streaming';
import { isObject } from '../../../shared/json.ts';
import { refused, type Reply } from '../../../shared/reply.ts';
import { operations } from '../../api.ts';
import { passphraseRequired } from '../../core/ledger/refusal.ts';
import { vendorDirectory } from '../../features/vendor/directory.ts';
import { usualKeyFile } from '../../features/vendor/setup-cipher.ts';
import { canonicalName } from '../../platform/operations/dispatch.ts';
import type { Call } from '../../platform/operations/operation.ts';
import { namesPath } from '../../platform/operations/paths.ts';
import { ISOLATED } from '../../platform/storage/isolation.ts';
import type { Core } from '../core.ts';
import { PATHS, type ServiceEvent } from '../remote/protocol.ts';
import { operatorCall, type RequestContext, tokenIn } from '../server/credentials.ts';
import { writeOnChange } from '../server/event-stream.ts';
import { callWithFile } from '../server/operator/files.ts';
import { createGuessLimit, isGuess } from '../server/operator/guesses.ts';
import { LARGER_BODIES, readJson } from '../server/read-json.ts';
import { respond } from '../server/respond.ts';
import { receiveRestore, sendBackup } from './backups.ts';

export type ServiceEvents = EventEmitter<{ event: [ServiceEvent] }>;

const MOST_UNSENT_EVENTS = 100;
const CHANGE_INTERVAL_MS = 100;

/** The program's folder is opened by the operator's user, and a certificate is only ever given to TLS. */
const MAY_NAME_PATHS = ['add_upstream', 'vendor_listen'];

function refusalOf(name: string, input: unknown): Reply | null {
  const operation = operations.find((one) => one.name === name);
  if (!operation || !isObject(input) || MAY_NAME_PATHS.includes(name)) return null;
  if (isObject(input.environment) && input.environment.cloud_base_url !== undefined)
    return refused('FORBIDDEN', `The service's credentials go only where ${ISOLATED.environmentFile} says.`);
  if (input.path === undefined && !namesPath(operation.input, input)) return null;
  const usual = usualKeyFile(vendorDirectory(ISOLATED.dataDir));
  if (name !== 'vendor_unlock')
    return refused('FORBIDDEN', "A caller cannot name a path among the isolated service's files.");
  if (input.key_file === usual) return null;
  return refused('FORBIDDEN', `The isolated service keeps this key in ${usual}, and nowhere else.`);
}

const callOf = (context: RequestContext): Call =>
  tokenIn(context.env.incoming) === 'vendor' ? { caller: { role: 'vendor' } } : operatorCall(context);

export function createOperatorRoutes(core: Core, events: ServiceEvents, closing: AbortSignal) {
  // With the vault out of reach, this socket is the only place to guess at the passphrase.
  const limitGuesses = createGuessLimit();

  function dispatch(name: string, input: unknown, call: Call): Promise<Reply> {
    const run = () => core.dispatch(name, input, call);
    if (name === 'backup' && call.passphrase === undefined) throw passphraseRequired();
    return isGuess(input, call) ? limitGuesses(call.caller.role, run) : run();
  }

  async function callOperation(context: RequestContext): Promise<Response> {
    const name = canonicalName(context.req.param('operation') ?? '');
    const input = await readJson(context.env.incoming, LARGER_BODIES.get(name));
    return respond(refusalOf(name, input) ?? (await dispatch(name, input, callOf(context))));
  }

  function transferFile(context: RequestContext): Promise<Response> {
    const name = context.req.param('operation') ?? '';
    return callWithFile(name, context.env.incoming, async (input, path) => {
      const refusal = refusalOf(name, { ...input, path: undefined });
      return refusal ?? dispatch(name, { ...input, path }, callOf(context));
    });
  }

  const streamEvents = (context: RequestContext) =>
    streamSSE(context, (stream) => {
      const unsent = new Set<string>(['changed']);
      function subscribe(wake: () => void): () => void {
        const add = (event: ServiceEvent) => {
          if (typeof event === 'string') unsent.add(event);
          else if (unsent.size < MOST_UNSENT_EVENTS) unsent.add(JSON.stringify(event));
          wake();
        };
        events.on('event', add);
        return () => void events.off('event', add);
      }
      return writeOnChange({ stream, isStillAllowed: async () => true, closing }, subscribe, async () => {
        const text = [...unsent].map((event) => `data: ${event}\n\n`).join('');
        unsent.clear();
        if (text) await stream.write(text);
        await stream.sleep(CHANGE_INTERVAL_MS);
      });
    });

  return new Hono<{ Bindings: HttpBindings }>()
    .post('/v1/:operation{.+}', callOperation)
    .post(`${PATHS.files}/:operation`, transferFile)
    .post(PATHS.backup, (context) =>
      sendBackup((path) => dispatch('backup', { path }, operatorCall(context))),
    )
    .post(PATHS.restore, async ({ env }) =>
      respond(await receiveRestore(core, env.incoming, (guess) => limitGuesses('operator', guess))),
    )
    .get(PATHS.changes, streamEvents)
    .notFound(() => respond(refused('UNKNOWN_OPERATION', 'Call POST /v1/OPERATION.')))
    .onError((error) => respond(core.asReply(error)));
}
