// What a percept or a sensor can read: a tool's reply, a wallet's balance or a count of facts.
import { z } from 'zod';
import { GovernorError, invalid } from '../../../../shared/errors.ts';
import { ExactNumber, isObject } from '../../../../shared/json.ts';
import { networkName } from '../../../../shared/networks.ts';
import { ok, type Reply } from '../../../../shared/reply.ts';
import { unlessAborted } from '../../../platform/timing/waiting.ts';
import { anyFactOf, compound } from '../../logic/language/terms.ts';
import { worldOf } from '../runtime/agents.ts';
import { query } from '../runtime/facts.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { toolArguments } from '../steps/action.ts';
import { unattendedOperation } from '../steps/prepare.ts';
import { valueAt } from '../steps/references.ts';

const MOST_CHARACTERS = 1_000;
const TIMEOUT_MS = 20_000;

const toolSource = z.object({
  type: z.literal('tool'),
  tool: z.string(),
  args: toolArguments,
  path: z.string(),
});
const walletSource = z.object({
  type: z.literal('wallet_balance'),
  network: networkName,
  chain: z.string().optional(),
});
/** A percept's source. Only a sensor counts facts. */
export const perceptSource = z.discriminatedUnion('type', [toolSource, walletSource]);

type FactsSource = { type: 'facts'; predicate: string; namespace: string };
export type Source = z.output<typeof perceptSource> | FactsSource;
export type Reading = string | number;

const failed = (message: string) => new GovernorError('PERCEPT_FAILED', message);

/** Throws a `GovernorError` if there is no reading. */
export async function read(runtime: Runtime, agentId: string, source: Source, stop?: AbortSignal) {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  const signal = stop ? AbortSignal.any([stop, timeout]) : timeout;
  try {
    return await unlessAborted(signal, (): Promise<Reading> => {
      if (source.type === 'facts') return countFacts(runtime, agentId, source);
      if (source.type === 'tool') return readTool(runtime, agentId, source, signal);
      return readWallet(runtime, agentId, source);
    });
  } catch (error) {
    throw timeout.aborted ? failed(`No reading came within ${TIMEOUT_MS / 1000} s. Try again.`) : error;
  }
}

async function countFacts(runtime: Runtime, agentId: string, { predicate, namespace }: FactsSource) {
  const goal = compound('aggregate_all', 'count', anyFactOf(predicate), { variable: 'Count' });
  const { answers } = await query(runtime, worldOf(agentId, namespace), goal);
  return Number(answers[0]?.bindings.Count ?? 0);
}

/** The agent learns the balance of the wallets that it may spend from, and nothing else of them. */
async function readWallet(
  { dispatch, ledger }: Runtime,
  agentId: string,
  { network, chain }: z.output<typeof walletSource>,
): Promise<Reading> {
  await ledger.requireMayAct(agentId, network);
  const wallets = (await ledger.networkSetups(network)).filter(({ enabled, wallet }) => enabled && wallet);
  const chains = chain === undefined && wallets.length > 0 ? wallets.map((one) => one.chain) : [chain];
  const amounts = chains.map(async (name) => {
    const call = { caller: { role: 'operator' }, isPoll: true } as const;
    const reply = await dispatch('get_wallet', { network, chain: name }, call);
    if (valueAt(reply, ['data', 'problem']))
      throw failed(`The ${network} balance cannot be read. The operator can see why: governor doctor`);
    return BigInt(valueIn(reply, 'data.balances.usdc'));
  });
  const total = (await Promise.all(amounts)).reduce((sum, amount) => sum + amount);
  return valueIn(ok(total.toString()), 'data');
}

async function readTool(
  { operations, dispatch, ledger }: Runtime,
  agentId: string,
  { tool, args, path }: z.output<typeof toolSource>,
  signal: AbortSignal,
): Promise<Reading> {
  const { name, effect, upstream } = unattendedOperation(operations, tool);
  // Many MCP servers give no hints, so a tool is refused only if it has a price or its hints say that it changes
  // something.
  const isPollable = upstream
    ? effect !== 'spend' && (upstream.hints.readOnlyHint ?? !upstream.hints.destructiveHint)
    : effect === 'read' && !('question' in args);
  if (!isPollable) {
    throw invalid(
      `A percept polls only what changes nothing and asks no model. Use scheduler_create for this call of ${name}.`,
    );
  }
  await ledger.requireMayAct(agentId);
  return valueIn(
    await dispatch(name, args, { caller: { role: 'agent', agentId }, signal, isPoll: true }),
    path,
  );
}

function valueIn(reply: Reply, path: string): Reading {
  if (!reply.ok) throw failed(`The tool answered ${reply.code}: ${reply.message}`);
  const value = valueAt(reply, path.split('.'));
  if (Array.isArray(value)) return value.length;
  if (typeof value === 'number') return value;
  // Prolog has only floats, so it is given the digits as text.
  if (value instanceof ExactNumber) return value.text.slice(0, MOST_CHARACTERS);
  if (value === undefined || isObject(value)) {
    throw failed(
      `The reply has no number, text or list at ${JSON.stringify(path)}. Give a path such as "data.total" or "budget.available".`,
    );
  }
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  // Amounts travel as text, and rules compare them as numbers.
  return /^(0|[1-9]\d{0,14})$/.test(text) ? Number(text) : text.slice(0, MOST_CHARACTERS).toWellFormed();
}
