// A dry run: what a job would cost at listed prices. It opens no session and calls no tool.
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { z } from 'zod';
import { formatUsdc, smallest } from '../../../../shared/amount.ts';
import { GovernorError, invalid, within } from '../../../../shared/errors.ts';
import { digestOf } from '../../../platform/digest.ts';
import { describeIssues } from '../../../platform/operations/issues.ts';
import { needsSession } from '../steps/arguments.ts';
import { referencesIn, resolve, resolveFields } from '../steps/references.ts';
import { servicesOn } from '../../../core/gate/catalogue.ts';
import { canonicalInput } from '../../../core/gate/input.ts';
import type { OpenNetwork } from '../../../core/gate/payment-network.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { evaluateCondition } from '../steps/conditions.ts';
import { type Call, callsOf, type Step } from '../steps/format.ts';
import { valuesOf } from './file/read-inputs.ts';
import { stepOperation } from './file/tools.ts';
import { assertList } from '../runs/lists.ts';
import { limitsOf, type ReadJob } from './start.ts';
import type { priceView } from './views.ts';
import type { Limit } from '../../../core/ledger/inputs.ts';

const MOST_WARNINGS = 20;
const ITEMS_PER_YIELD = 1000;

type Price = z.input<typeof priceView>;

const usdc = (amount: bigint) => `${formatUsdc(amount)} USDC`;

/** Returns whether the value can be resolved before any step has run. */
const isKnown = (value: unknown, hasItems: boolean) =>
  referencesIn(value).every(
    ({ path: [root] }) => root === 'inputs' || (hasItems && /^(item|index)$/.test(root ?? '')),
  );

export async function priceJob(parts: Runtime & { openNetwork: OpenNetwork }, job: ReadJob): Promise<Price> {
  const { workflow, network, agentId } = job;
  const inputs = await valuesOf(job.inputs);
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

  async function priceCall(step: Step, call: Call, items: unknown[] | null): Promise<Price['steps'][number]> {
    const { id, args = {} } = call;
    const operation = stepOperation(parts.operations, call.tool ?? '');
    const conditions = [step.steps && step.if, call.if].flatMap((one) =>
      one && isKnown(one, items !== null) ? one : [],
    );
    const knowsArguments = isKnown(args, items !== null);
    // A paid tool of another MCP server is an approved service of its own name.
    const service = operation.upstream ? operation.name : args.service_id;
    const isPurchase = operation.effect === 'spend' && isKnown(service, items !== null);
    const session = needsSession(operation) ? { session_id: 'own' } : {};
    const bought = new Set<string>();
    const unitPrices = new Set<bigint | null>();
    let [calls, amount] = [0, 0n];

    function add(scope: object): void {
      if (!conditions.every((one) => evaluateCondition(one, scope))) return;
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

    for (const [position, item] of (items ?? [null]).entries()) {
      if (position % ITEMS_PER_YIELD === 0) await yieldToEventLoop();
      try {
        add({ inputs, item, index: position + 1 });
      } catch (error) {
        if (!(error instanceof GovernorError)) throw error;
        warn(`Step "${id}"${step.for_each ? `, item ${position + 1}` : ''} would fail: ${error.message}`);
      }
    }

    const [unit = null] = unitPrices.size === 1 ? unitPrices : [];
    const isPriced = !unitPrices.has(null) && (items !== null || amount === 0n);
    return {
      id,
      tool: operation.name,
      calls: items && calls,
      unit_amount: unit?.toString() ?? null,
      amount: isPriced ? amount.toString() : null,
    };
  }

  const steps: Price['steps'] = [];
  for (const step of workflow.steps) {
    const { for_each = [null] } = step;
    const items = isKnown(for_each, false)
      ? within(`Step "${step.id}": `, () => assertList(resolve(for_each, { inputs }, ['for_each'])))
      : null;
    for (const call of callsOf(step)) steps.push(await priceCall(step, call, items));
  }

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
    passes('day') && 'It could cost more than is left of the 24-hour caps.',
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
    warnings: [...overall, ...warnings],
  };
}
