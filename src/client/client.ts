import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { Api } from '../main/api.ts';
import { badSetting } from '../shared/errors.ts';
import { stringifyExact } from '../shared/json.ts';
import { PAY_HEADERS } from '../shared/pay-route.ts';
import type { Reply } from '../shared/reply.ts';
import { type CallOptions, callWithRetries, pause, unreachable } from './calls.ts';
import { type EventOptions, followEvents, type JournalEvent } from './events.ts';
import { dataOf, Refusal } from './refusal.ts';
import { type Exchange, NoReply, send, serverUrlFrom } from './transport.ts';

export type OperationName = keyof Api;
export type Input<Name extends OperationName> = Api[Name]['input'];
export type Output<Name extends OperationName> = Api[Name]['output'];
export type Purchase = Output<'purchase_service'>;

type SessionOperation = {
  [Name in OperationName]: 'session_id' extends keyof Input<Name> ? Name : never;
}[OperationName];
type InSession<Name extends OperationName> = Omit<Input<Name>, 'session_id'>;

export interface ClientOptions {
  /** `GOVERNOR_URL`, or else the app on this machine. */
  url?: string;
  /** `GOVERNOR_TOKEN` otherwise. */
  token?: string;
  /** In PEM, for a server whose certificate the system does not trust. */
  ca?: string;
  /** How often a call that is safe to repeat is tried again. Five take about seven seconds. */
  retries?: number;
}

export interface PurchaseOptions {
  /** How long to wait for the operator or the chain to decide a held purchase. */
  waitMs?: number;
  signal?: AbortSignal;
}

export interface Client {
  /** Returns the reply, a refusal included. If Governor cannot be reached, its code is `APP_UNREACHABLE`. */
  call<Name extends OperationName>(
    name: Name,
    input: Input<Name>,
    options?: CallOptions,
  ): Promise<Reply<Output<Name>>>;
  /** Opens a session, or rejoins the one that `session_id` names. Throws a `Refusal`. */
  startSession(input: Input<'start_session'>, options?: CallOptions): Promise<Session>;
  events(options?: EventOptions): AsyncGenerator<JournalEvent>;
  /** Gives a sub-agent part of this agent's money. Asking again gives the same child. Throws a `Refusal`. */
  delegate(input: Input<'delegate_budget'>, options?: CallOptions): Promise<Child>;
}

/** A client that calls as the sub-agent. */
export interface Child extends Client {
  name: string;
  /** For a sub-agent in another process. */
  token: string;
  /** Ends it with its own children, and gives what they spent. Throws a `Refusal`. */
  revoke(options?: CallOptions): Promise<Output<'revoke_delegation'>>;
}

export interface Session {
  id: string;
  call<Name extends SessionOperation>(
    name: Name,
    input: InSession<Name>,
    options?: CallOptions,
  ): Promise<Reply<Output<Name>>>;
  /** `ok` means paid and delivered. Asking again for the same thing never pays twice. */
  purchase(input: InSession<'purchase_service'>, options?: PurchaseOptions): Promise<Reply<Purchase>>;
  /** Sends one request to a route such as /pay, in this session, and gives the response as it begins. Throws a `Refusal`. */
  send(exchange: Exchange): Promise<IncomingMessage>;
}

export function createClient(options: ClientOptions = {}): Client {
  const { token = process.env.GOVERNOR_TOKEN ?? '', ca, retries = 5 } = options;
  const url = serverUrlFrom(options.url ?? (process.env.GOVERNOR_URL || 'http://127.0.0.1:8787'));
  const address = { url, token: token.trim(), ca };
  if (!/^[\w-]+$/.test(address.token)) {
    throw badSetting(
      "Give an agent's token as `token` or GOVERNOR_TOKEN. The operator makes one with: governor agent add NAME",
    );
  }

  const call = <Name extends OperationName>(name: Name, input: object, given?: CallOptions) =>
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the registry that types it also answers it
    callWithRetries(address, name, input, { ...given, retries }) as Promise<Reply<Output<Name>>>;

  function sessionNamed(session_id: string): Session {
    const session: Session = {
      id: session_id,
      call: (name, input, given) => call(name, { ...input, session_id }, given),
      send: (exchange) =>
        send(address, {
          ...exchange,
          headers: { ...exchange.headers, [PAY_HEADERS.session]: session_id },
        }).catch((error: unknown) => {
          exchange.signal?.throwIfAborted();
          throw error instanceof NoReply ? new Refusal(unreachable(address, error)) : error;
        }),
      async purchase(input, { waitMs = 0, signal } = {}) {
        let reply = await session.call('purchase_service', input, { signal });
        const deadline = Date.now() + waitMs;
        for (let polls = 0; !reply.ok && isHeld(reply.data) && Date.now() < deadline; polls++) {
          await pause(polls, signal, deadline - Date.now());
          // This polls by id, because asking to buy again would start a new attempt once this one had lapsed.
          const latest = await session.call(
            'get_purchase',
            { attempt_id: reply.data.attempt_id },
            { signal },
          );
          if (latest.data) reply = latest;
        }
        return reply;
      },
    };
    return session;
  }

  return {
    call,
    // The id is chosen here, so that a retry rejoins the session and does not open a second one.
    async startSession({ session_id = randomUUID(), ...input }, given) {
      dataOf(await call('start_session', { ...input, session_id }, given));
      return sessionNamed(session_id);
    },
    async delegate(input, given) {
      const { name, token: own } = dataOf(await call('delegate_budget', input, given));
      return {
        ...createClient({ ...options, token: own }),
        name,
        token: own,
        revoke: async (revoking) => dataOf(await call('revoke_delegation', { name }, revoking)),
      };
    },
    events: (given = {}) => followEvents(address, given),
  };
}

const isHeld = (purchase: Purchase | null): purchase is Purchase =>
  purchase?.status === 'RESERVED' || purchase?.status === 'AUTHORIZING';

/** The bytes that the seller delivered. JSON is written anew, without the seller's spacing. */
export function bytesOf({ output, output_encoding }: Purchase): Buffer<ArrayBuffer> {
  if (output_encoding === 'json') return Buffer.from(stringifyExact(output));
  return Buffer.from(
    typeof output === 'string' ? output : '',
    output_encoding === 'base64' ? 'base64' : 'utf8',
  );
}
