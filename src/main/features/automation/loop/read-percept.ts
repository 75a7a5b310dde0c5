// One reading of a percept's source.
import { GovernorError, invalid } from '../../../../shared/errors.ts';
import { ExactNumber, isObject } from '../../../../shared/json.ts';
import { ok, type Reply } from '../../../../shared/reply.ts';
import { unattendedOperation } from '../scheduler/firing/prepare.ts';
import { valueAt } from '../scheduler/firing/references.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { PerceptSource, PerceptValue } from './percept-store.ts';

const MOST_CHARACTERS = 1_000;

const failed = (message: string) => new GovernorError('PERCEPT_FAILED', message);

export async function readPercept(
  { operations, dispatch, ledger }: Runtime,
  agentId: string,
  source: PerceptSource,
  signal?: AbortSignal,
): Promise<PerceptValue> {
  if (source.type === 'wallet_balance') {
    const { network, chain } = source;
    await ledger.requireMayAct(agentId, network);
    const wallets = (await ledger.networkSetups(network)).filter(({ enabled, wallet }) => enabled && wallet);
    const chains = chain === undefined && wallets.length > 0 ? wallets.map((one) => one.chain) : [chain];
    // The agent learns the balance of the wallets that it may spend from, and nothing else of them.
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

  const { name, effect, upstream } = unattendedOperation(operations, source.tool);
  // Many MCP servers give no hints, so a tool is refused only if it has a price or its hints say that it changes
  // something.
  const isPollable = upstream
    ? effect !== 'spend' && (upstream.hints.readOnlyHint ?? !upstream.hints.destructiveHint)
    : effect === 'read' && !('question' in source.args);
  if (!isPollable) {
    throw invalid(
      `A percept polls only what changes nothing and asks no model. Use scheduler_create for this call of ${name}.`,
    );
  }
  await ledger.requireMayAct(agentId);
  const reply = await dispatch(name, source.args, {
    caller: { role: 'agent', agentId },
    signal,
    isPoll: true,
  });
  return valueIn(reply, source.path);
}

function valueIn(reply: Reply, path: string): PerceptValue {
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
