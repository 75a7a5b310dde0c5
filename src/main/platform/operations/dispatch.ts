// Every interface calls operations through here: it is the one place that authorises, validates and journals a call.
import { z } from 'zod';
import { GovernorError, hasCode } from '../../../shared/errors.ts';
import { refused, type Reply } from '../../../shared/reply.ts';
import { describeError, type Log } from '../log/log.ts';
import { withoutValuesOf } from '../log/redact.ts';
import { parseInput } from './input.ts';
import { describeIssues } from './issues.ts';
import type { AuthorizedCall, Call, Caller, Operation } from './operation.ts';

/** It never rejects, because a failure is a reply too. */
export type Dispatch = (name: string, input: unknown, call: Call) => Promise<Reply>;

/** Called when a call begins. The function that it may return gets the reply, and may add to it. Neither may throw. */
export type Observe = (
  name: string,
  operation: Pick<Operation, 'roles' | 'effect'> | undefined,
  call: Call,
) => ((reply: Reply, input: unknown) => Reply) | null;

export interface DispatchParts<Needs> {
  operations: readonly Operation<Needs>[];
  /** Finds a tool of another MCP server. Throws unless the caller may use it. */
  findUpstreamTool(name: string, caller: Caller): Promise<Operation<Needs> | undefined>;
  needs: Needs;
  mayGovern(agentId: string): Promise<boolean>;
  /** The id that an agent's session has if another agent had taken its name. */
  ownSessionId?: (agentId: string, name: string) => Promise<string>;
  /** Throws if the agent may store no more. What it gives is called once the call has succeeded. */
  admitToDisk?: (
    agentId: string,
    operation: Operation<Needs>,
    input: unknown,
  ) => Promise<(() => void) | undefined>;
  sealFor(call: Call, isWrite: boolean): Promise<AuthorizedCall['seal']>;
  /** Called for each call that an agent made in one of its sessions. */
  onAgentCall(call: { agentId: string; sessionId: string; operation: Operation<Needs>; reply: Reply }): void;
  /** Runs work while agents' requests wait. */
  aheadOfAgents?: (work: () => Promise<Reply>) => Promise<Reply>;
  observe: Observe;
  log: Log;
}

/** How the operator stops agents, so these must never wait behind one. */
const URGENT = ['freeze', 'revoke_agent'];

const namesSession = z.looseObject({ session_id: z.string() });

/** Other tools spell `governor_enable` as `governor.enable` or `data-grout@1/governor.enable@1`. */
export function canonicalName(name: string): string {
  return name
    .slice(0, 200)
    .replace(/^data-grout@\d+\//, '')
    .replace(/@\d+$/, '')
    .replace(/[.-]/g, '_');
}

export function createDispatch<Needs>(parts: DispatchParts<Needs>): Dispatch {
  const byName = new Map(parts.operations.map((operation) => [operation.name, operation]));

  async function run(operation: Operation<Needs>, rawInput: unknown, call: Call): Promise<Reply> {
    const { caller } = call;
    if (!operation.roles.includes(caller.role)) {
      return refused(
        'FORBIDDEN',
        `${operation.name} is for the ${operation.roles.join(' or ')}, not the ${caller.role}.`,
      );
    }
    if (operation.grant && caller.role === 'agent' && !(await parts.mayGovern(caller.agentId)))
      throw notGranted(operation.name, caller.agentId);

    const input = parseInput(operation.input, rawInput);
    if (!input.success) return refused('INVALID_ARGUMENTS', describeIssues(input.error));

    const seal =
      caller.role === 'operator' ? await parts.sealFor(call, operation.effect !== 'read') : undefined;
    const { passphrase: _passphrase, ...authorized } = call;
    const onStored =
      caller.role === 'agent' ? await parts.admitToDisk?.(caller.agentId, operation, rawInput) : undefined;
    const reply = await operation.run(input.data, parts.needs, { ...authorized, seal });
    if (reply.ok) onStored?.();

    const sessionId = input.data.session_id;
    if (caller.role === 'agent' && reply.budget && typeof sessionId === 'string' && !call.isPoll) {
      parts.onAgentCall({ agentId: caller.agentId, sessionId, operation, reply });
    }
    return reply;
  }

  /**
   * Retries with the session's real id, which differs if another agent had taken the name. An unknown session
   * fails a call before it acts.
   */
  async function runInOwnSession(operation: Operation<Needs>, input: unknown, call: Call, error: unknown) {
    const named = hasCode(error, 'UNKNOWN_SESSION') ? namesSession.safeParse(input).data : undefined;
    if (!named || call.caller.role !== 'agent' || !parts.ownSessionId) throw error;
    const session_id = await parts.ownSessionId(call.caller.agentId, named.session_id);
    return run(operation, { ...named, session_id }, call).catch((again: unknown) => {
      throw hasCode(again, 'UNKNOWN_SESSION') ? error : again;
    });
  }

  function observed(operation: Operation<Needs> | undefined, name: string, input: unknown, call: Call) {
    const onReply =
      call.isPoll || operation?.forHost
        ? null
        : parts.observe(operation?.name ?? canonicalName(name), operation, call);
    const log: Log = (message, severity) => parts.log(withoutValuesOf({ input, call }, message), severity);
    const replied = operation
      ? run(operation, input, call)
          .catch((error: unknown) => runInOwnSession(operation, input, call, error))
          .catch((error: unknown) => replyToFailure(error, log))
      : Promise.resolve(unknownOperation(name));
    return onReply ? replied.then((reply) => onReply(reply, input)) : replied;
  }

  return (name, input, call) => {
    const declared = byName.get(name) ?? byName.get(canonicalName(name));
    if (declared && parts.aheadOfAgents && call.caller.role === 'operator' && URGENT.includes(declared.name))
      return parts.aheadOfAgents(() => observed(declared, name, input, call));
    if (declared) return observed(declared, name, input, call);
    return parts.findUpstreamTool(canonicalName(name), call.caller).then(
      (tool) => observed(tool, name, input, call),
      (error: unknown) => replyToFailure(error, parts.log),
    );
  };
}

/** A dispatch that can be handed out before the real one exists. */
export function createRouter() {
  let target: Dispatch = async (name) => unknownOperation(name);
  const dispatch: Dispatch = (name, input, call) => target(name, input, call);
  return { dispatch, routeTo: (real: Dispatch) => void (target = real) };
}

export const notGranted = (name: string, agentId: string) =>
  new GovernorError(
    'FORBIDDEN',
    `${name} needs the operator's grant: governor agent set ${agentId} --governance`,
  );

const unknownOperation = (name: string) =>
  refused(
    'UNKNOWN_OPERATION',
    `There is no operation ${JSON.stringify(name.slice(0, 80))}. /openapi.json lists them.`,
  );

/** This is kept beside a reply and not in it, because all of a reply's fields are sent to the caller. */
const retryDelays = new WeakMap<Reply, number>();

/** The `retryAfterSeconds` of the error that a refusal was made from. */
export const retryAfterOf = (reply: Reply) => retryDelays.get(reply);

/** An unexpected error could contain a secret, so it goes to the log and not to the caller. */
export function replyToFailure(error: unknown, log: Log): Reply<never> {
  if (error instanceof GovernorError) {
    const reply = refused(error.code, error.message);
    if (error.retryAfterSeconds !== undefined) retryDelays.set(reply, error.retryAfterSeconds);
    return reply;
  }
  log(describeError(error), 'ERROR');
  return refused(
    'INTERNAL_ERROR',
    'Governor failed unexpectedly, and any hold stays. Its log has the cause.',
  );
}
