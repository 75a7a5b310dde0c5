// The routes with which an operator on another machine signs in, calls operations and transfers files.
import type { IncomingMessage } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import { z } from 'zod';
import { GovernorError } from '../../../../shared/errors.ts';
import { ok, refused, type Reply } from '../../../../shared/reply.ts';
import { isSignInToken } from '../../../features/access/sign-ins.ts';
import type { Governor } from '../../../governor.ts';
import { digestOf } from '../../../platform/digest.ts';
import { replyToFailure } from '../../../platform/operations/dispatch.ts';
import type { Call, Caller } from '../../../platform/operations/operation.ts';
import { PATHS } from '../../remote/protocol.ts';
import { stretchingSchema } from '../../../core/custody/vault.ts';
import { operatorCall, type RequestContext, tokenIn } from '../credentials.ts';
import { readJson } from '../read-json.ts';
import { respond } from '../respond.ts';
import { clientAddressOf, networkOf } from './address.ts';
import { refusalForRemote } from './calls.ts';
import { callWithFile } from './files.ts';
import { createGuessLimit, isGuess } from './guesses.ts';

const MOST_SIGN_IN_BYTES = 1024;
const signInSchema = z.strictObject({ key: z.base64().length(44) });

export type RemoteOperators = ReturnType<typeof createRemoteOperators>;

/** `proxyHops` is how many proxies stand in front, each adding to X-Forwarded-For. */
export function createRemoteOperators(governor: Governor, proxyHops: number) {
  const { signIns, log } = governor;
  // The limits are separate, so that many unknown clients cannot evict a known machine's count.
  const [limitUnknown, limitKnown] = [createGuessLimit(), createGuessLimit()];

  async function identify(token: string): Promise<Caller> {
    if ((await signIns.stateOf(token)) === 'open') return { role: 'operator' };
    throw new GovernorError(
      'UNAUTHENTICATED',
      'The sign-in has ended. Sign in again in the control room, or with: governor remote connect',
    );
  }

  /** A machine that has signed in before has its own limit, so others at its address cannot lock it out. */
  async function signIn({ env: { incoming } }: RequestContext): Promise<Response> {
    const body = signInSchema.safeParse(await readJson(incoming, MOST_SIGN_IN_BYTES));
    if (!body.success)
      return respond(refused('INVALID_ARGUMENTS', 'Sign in with: governor remote connect URL'));
    const address = clientAddressOf(incoming, proxyHops);
    const guess = () =>
      signIns.open(Buffer.from(body.data.key, 'base64'), address).then(
        (token) => ok({ token }),
        (error: unknown) => replyToFailure(error, log),
      );

    const earlier = tokenIn(incoming);
    const isKnown = isSignInToken(earlier) && (await signIns.stateOf(earlier)) !== 'unknown';
    const reply = await (isKnown
      ? limitKnown(digestOf(earlier), guess)
      : limitUnknown(networkOf(address), guess));
    if (reply.ok && isKnown) await signIns.end(earlier);
    if (reply.ok) log(`An operator signed in from ${address}.`, 'INFO');
    if (reply.code === 'WRONG_PASSPHRASE') log(`A sign-in from ${address} was refused.`);
    return respond(reply);
  }

  /** A stolen sign-in must not become a fast way to guess the passphrase. */
  function dispatch(incoming: IncomingMessage, name: string, input: unknown, call: Call): Promise<Reply> {
    const run = () => governor.dispatch(name, input, call);
    return isGuess(input, call) ? limitKnown(digestOf(tokenIn(incoming)), run) : run();
  }

  async function transferFile(context: RequestContext): Promise<Response> {
    const { incoming } = context.env;
    await identify(tokenIn(incoming));
    const name = context.req.param('operation') ?? '';
    return callWithFile(
      name,
      incoming,
      async (input, path) =>
        refusalForRemote(name, input) ?? dispatch(incoming, name, { ...input, path }, operatorCall(context)),
    );
  }

  return {
    identify,
    call: async (incoming: IncomingMessage, name: string, input: unknown, call: Call) =>
      refusalForRemote(name, input) ?? dispatch(incoming, name, input, call),
    routes: new Hono<{ Bindings: HttpBindings }>()
      .get(PATHS.signIn, async () => respond(ok(stretchingSchema.encode(await signIns.stretching()))))
      .post(PATHS.signIn, signIn)
      .post(PATHS.signOut, async ({ env: { incoming } }) => {
        await identify(tokenIn(incoming));
        await signIns.end(tokenIn(incoming));
        return respond(ok({}));
      })
      .post(`${PATHS.files}/:operation`, transferFile),
  };
}
