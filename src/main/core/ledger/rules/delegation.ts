// An agent gives a child part of what it has. The child's row is trusted for no more than its ancestors' rows allow,
// since every rule reads the whole lineage. Its entry is signed with the parent's token in place of a seal.
import { formatUsdc, smallest } from '../../../../shared/amount.ts';
import { BUILT_IN_AGENTS } from '../../../../shared/built-in-agents.ts';
import { GovernorError, invalid } from '../../../../shared/errors.ts';
import { PLAY_MONEY_ONLY } from '../../../../shared/grant.ts';
import { isPublic } from '../../../../shared/networks.ts';
import { digestOf } from '../../../platform/digest.ts';
import { aboutAgent } from '../journal.ts';
import { identityOf, type TokenKeys } from '../token-keys.ts';
import { isAbove } from '../predicates.ts';
import type { Agent } from '../records.ts';
import { invariant } from '../refusal.ts';
import { leftOf, limitsOn } from './accounts.ts';
import { agentNamed, grantInForce, lineageOf, requireMayAct, revokeAgent, rootOf } from './agents.ts';
import { sealKeyOf, signedPartOf } from './authority.ts';
import { type Books, existing, type RowReader, type RowWriter } from './books.ts';

export const MOST_LEVELS = 8;
export const MOST_DESCENDANTS = 1000;
/** A child's row stays for good, since statements name it. */
export const MOST_ADDED_IN_A_DAY = 10_000;
const DAY_MS = 86_400_000;

export interface Delegation {
  parent: string;
  /** Of the parent's token. */
  keys: TokenKeys;
  label: string;
  amount: bigint;
  expires_at: number | null;
  /** Random, so that no two children ever have one token. */
  salt: string;
}

const hasEnded = ({ revoked_at, expires_at }: Agent, now: number) =>
  revoked_at !== null || (expires_at !== null && expires_at <= now);

/** Every descendant of this agent's root that is neither revoked nor expired, oldest first. */
export function liveTreeOf(rows: RowReader, agent: Agent, now: number): Agent[] {
  const root = rootOf(rows, agent);
  const live = new Map([[root.name, root]]);
  for (const name of rows.get('trees', root.name)?.members ?? []) {
    const member = existing(rows, 'agents', name);
    if (live.has(member.parent ?? '') && !hasEnded(member, now)) live.set(name, member);
  }
  return [...live.values()].slice(1);
}

/** How many children have joined this agent's tree in its present day, which begins with the first of them. */
function dayOfTree(rows: RowReader, agent: Agent, now: number) {
  const { joined = 0, day_start = 0 } = rows.get('trees', rootOf(rows, agent).name) ?? {};
  return Math.abs(now - day_start) < DAY_MS ? { joined, day_start } : { joined: 0, day_start: now };
}

/** Applies a child's entry to its tree. */
export function joinTree(rows: RowWriter, child: Agent, now: number): void {
  const members = [...liveTreeOf(rows, child, now).map(({ name }) => name), child.name];
  const isBounded = members.length <= MOST_DESCENDANTS && lineageOf(rows, child).length <= MOST_LEVELS + 1;
  invariant(isBounded, 'a tree of agents grew past its limits');
  const { joined, day_start } = dayOfTree(rows, child, now);
  rows.put('trees', rootOf(rows, child).name, { members, joined: joined + 1, day_start });
}

/** A repeated request gets the same child and token, so a parent that restarts does not hand out its money again. */
export function delegate(books: Books, asked: Delegation): { child: Agent; token: string } {
  const { keys, label, amount, salt } = asked;
  requireMayAct(books, asked.parent);
  const parent = agentNamed(books, asked.parent);
  const tree = liveTreeOf(books, parent, books.now);
  const earlier = tree.find((one) => one.parent === parent.name && one.delegation?.label === label);
  if (earlier?.delegation) {
    const token = keys.childToken(earlier.delegation.salt);
    if (earlier.budget === amount && earlier.token_digest === digestOf(token))
      return { child: earlier, token };
    throw new GovernorError(
      'AGENT_EXISTS',
      `You already have a child "${label}", with a budget of ${formatUsdc(earlier.budget ?? 0n)} USDC. Choose another name, or revoke that one first.`,
    );
  }
  assertMayDelegate(books, parent, tree, asked);

  const { networks, providers, tools, default_network, tags, expires_at } = grantInForce(books, parent);
  const grant = {
    // With no limit of its own it follows its ancestors', up as well as down.
    ...PLAY_MONEY_ONLY,
    networks,
    providers,
    tools,
    default_network,
    tags,
    budget: amount,
    expires_at: isAbove(asked.expires_at, expires_at) ? null : asked.expires_at,
  };
  const isTaken = BUILT_IN_AGENTS.includes(label) || books.get('agents', label) !== undefined;
  const name = isTaken ? `${label.slice(0, 51)}-${digestOf(salt).slice(0, 12)}` : label;
  const token = keys.childToken(salt);
  const identity = { name, kind: 'external', ...identityOf(token) } as const;
  const data = { ...identity, grant, parent: parent.name, delegation: { label, salt } };
  const signature = keys.sign(signedPartOf(data));
  books.record({ kind: 'AGENT_ADDED', data: { ...data, signature } }, aboutAgent(name));
  return { child: existing(books, 'agents', name), token };
}

function assertMayDelegate(books: Books, parent: Agent, tree: Agent[], { amount, expires_at }: Delegation) {
  if (parent.delegation_key === null && sealKeyOf(books) !== undefined) {
    throw new GovernorError(
      'FORBIDDEN',
      `This token is from an earlier Governor, and cannot sign for a child. The operator can replace it: governor agent new-token ${parent.name}`,
    );
  }
  if (expires_at !== null && expires_at <= books.now) throw invalid('expires_at has already passed.');
  if (lineageOf(books, parent).length > MOST_LEVELS)
    throw new GovernorError('LIMIT_REACHED', `Children may be ${MOST_LEVELS} levels deep at most.`);
  if (tree.length >= MOST_DESCENDANTS) {
    throw new GovernorError(
      'LIMIT_REACHED',
      `An agent may have ${MOST_DESCENDANTS} descendants at once. End those that have finished with revoke_delegation.`,
    );
  }
  const { joined, day_start } = dayOfTree(books, parent, books.now);
  if (joined >= MOST_ADDED_IN_A_DAY) {
    throw new GovernorError(
      'LIMIT_REACHED',
      `A tree may add ${MOST_ADDED_IN_A_DAY} children in a day. Use those that you have, or try again after ${new Date(day_start + DAY_MS).toISOString()}.`,
    );
  }
  // Each network has a total of its own. A rehearsal with play money must not stop it from sharing real money.
  const { networks } = grantInForce(books, parent);
  const budgets = (networks.some(isPublic) ? networks.filter(isPublic) : networks)
    .flatMap((network) => limitsOn(books, { network, agent_id: parent.name }))
    .filter(({ code }) => code === 'BUDGET_EXCEEDED');
  const left = smallest(amount, ...budgets.map(leftOf));
  if (amount > left) {
    throw new GovernorError(
      'BUDGET_EXCEEDED',
      `A child cannot have ${formatUsdc(amount)} USDC, as only ${formatUsdc(left)} is left of your budget.`,
    );
  }
}

/** Ends a descendant with all of its own. `name` is what the parent called it, or its name as an agent. */
export function revokeDelegation(books: Books, { parent, name }: { parent: string; name: string }): Agent {
  const tree = rootOf(books, agentNamed(books, parent)).name;
  const members = (books.get('trees', tree)?.members ?? []).map((one) => existing(books, 'agents', one));
  const child =
    members.findLast((one) => one.parent === parent && one.delegation?.label === name) ??
    books.get('agents', name);
  if (!child || !lineageOf(books, child).some((one) => one.parent === parent))
    throw new GovernorError('UNKNOWN_AGENT', `You have no child "${name}".`);
  return revokeAgent(books, child.name);
}
