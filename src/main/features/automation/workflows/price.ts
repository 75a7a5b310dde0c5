// A dry run: what a job would cost at listed prices. It opens no session and calls no tool.
import type { z } from 'zod';
import { formatUsdc, smallest } from '../../../../shared/amount.ts';
import { invalid } from '../../../../shared/errors.ts';
import { digestOf } from '../../../platform/digest.ts';
import { describeIssues } from '../../../platform/operations/issues.ts';
import { needsSession } from '../steps/arguments.ts';
import { resolve, resolveFields } from '../steps/references.ts';
import { servicesOn } from '../../../core/gate/catalogue.ts';
import { canonicalInput } from '../../../core/gate/input.ts';
import type { OpenNetwork } from '../../../core/gate/payment-network.ts';
import type { AuthorizedCall } from '../../../platform/operations/operation.ts';
import type { Call } from '../steps/format.ts';
import { stepOperation } from './file/tools.ts';
import { predictCalls, type PredictedCall } from './predict.ts';
import { findRepeats, repeatsText } from './repeats.ts';
import { type Job, limitsOf } from './job.ts';
import type { WorkflowParts } from './store.ts';
import { type priceView, repeatsView } from './views.ts';
import type { Limit } from '../../../core/ledger/inputs.ts';

const MOST_WARNINGS = 20;

type Price = z.input<typeof priceView>;

const usdc = (amount: bigint) => `${formatUsdc(amount)} USDC`;

export async function priceJob(
  parts: WorkflowParts & { openNetwork: OpenNetwork },
  job: Job,
  asking: AuthorizedCall,
): Promise<Price> {
  const { workflow, network, agentId } = job;
  const [{ builtIn, approved, problem }, caps] = await Promise.all([
    servicesOn(parts, network),
    parts.ledger.agentLimits(network, agentId),
  ]);
  const offered = [...builtIn, ...approved].filter(({ id }) => caps.services?.includes(id) ?? true);
  const prices = new Map<unknown, bigint>(offered.map(({ id, maxAmount }) => [id, maxAmount]));
  const refusal = caps.agent?.kind === 'external' ? caps.refusal : null;
  const warnings = new Set([problem, refusal?.reason].flatMap((text) => text ?? []));

  function warn(text: string): void {
    if (warnings.size < MOST_WARNINGS) warnings.add(text);
  }

  function priceOf({ id }: Call, service: unknown): bigint | null {
    const price = prices.get(service) ?? null;
    const subject = `Step "${id}": ${JSON.stringify(service).slice(0, 70)}`;
    if (price === null) warn(`${subject} is not a service that ${agentId} may buy on ${network}.`);
    else if (price > smallest(caps.per_call_cap, parts.ambientLimits.per_call_cap))
      warn(`${subject} costs ${usdc(price)}, above the per-call cap, so it would be refused.`);
    else if (price > (caps.policy.approval_above ?? price))
      warn(`${subject} needs the operator's approval for each purchase.`);
    return price;
  }

  async function priceCall({ call, hasItems, isKnown, forEachItem }: PredictedCall) {
    const { id, args = {} } = call;
    const operation = stepOperation(parts.operations, call.tool ?? '');
    const knowsArguments = isKnown(args);
    // A paid tool of another MCP server is an approved service of its own name.
    const service = operation.upstream ? operation.name : args.service_id;
    const isPurchase = operation.effect === 'spend' && service !== undefined && isKnown(service);
    const session = needsSession(operation) ? { session_id: 'own' } : {};
    const bought = new Set<string>();
    const unitPrices = new Set<bigint | null>();
    let [calls, amount] = [0, 0n];

    function add(scope: object): void {
      calls += 1;
      const input = knowsArguments ? resolveFields(args, scope, ['args']) : null;
      const error = input && operation.input.safeParse({ ...session, ...input }).error;
      if (error) throw invalid(`args: ${describeIssues(error)}`);
      const free = operation.effect === 'spend' ? null : 0n;
      const price = isPurchase ? priceOf(call, resolve(service, scope, ['args', 'service_id'])) : free;
      unitPrices.add(price);
      // An item that repeats an earlier one is answered by the same purchase.
      const key = input && isPurchase ? digestOf(canonicalInput(input)) : null;
      if (key === null || !bought.has(key)) amount += price ?? 0n;
      if (key !== null) bought.add(key);
    }

    await forEachItem(add, warn);

    const [unit = null] = unitPrices.size === 1 ? unitPrices : [];
    const isPriced = !unitPrices.has(null) && (hasItems || amount === 0n);
    return {
      id,
      tool: operation.name,
      calls: hasItems ? calls : null,
      unit_amount: unit?.toString() ?? null,
      amount: isPriced ? amount.toString() : null,
    };
  }

  const steps: Price['steps'] = [];
  const predicted = await predictCalls(job, asking);
  for (const call of predicted) steps.push(await priceCall(call));
  const repeats = await findRepeats(parts, job, asking, predicted);

  const total = steps.reduce((sum, { amount }) => sum + BigInt(amount ?? 0), 0n);
  const asked = limitsOf(workflow).session_cap;
  const cap = smallest(caps.session_cap, asked, parts.ambientLimits.session_cap);
  const passes = (period: Limit['period']) =>
    caps.accounts.some(({ limits }) =>
      limits.some((one) => one.period === period && smallest(total, cap) > one.cap - one.used),
    );
  const overall = [
    (asked ?? 0n) > caps.session_cap &&
      `The budget is above the session cap of ${usdc(caps.session_cap)}, so the run would not start. The operator can raise the cap.`,
    total > cap &&
      `It could cost ${usdc(total)}, and its budget is ${usdc(cap)}. Purchases past that are refused, and use their fallback if they have one.`,
    passes('month') && 'It could cost more than is left of a monthly cap.',
    passes('total') && "It could cost more than is left of the agent's budget.",
    passes('day') && 'It could cost more than is left of the daily caps.',
    smallest(total, cap) > caps.policy.minute_cap &&
      `The per-minute cap of ${usdc(caps.policy.minute_cap)} will set its pace.`,
  ].filter((text) => text !== false);

  return {
    name: workflow.name,
    network,
    agent_id: agentId,
    steps,
    total: total.toString(),
    is_complete: steps.every(({ amount }) => amount !== null),
    session_cap: cap.toString(),
    fits: total <= cap,
    repeats: repeats ? repeatsView.parse({ ...repeats, amount: repeats.amount.toString() }) : null,
    warnings: [...(repeats ? [repeatsText(repeats, agentId)] : []), ...overall, ...warnings],
  };
}
