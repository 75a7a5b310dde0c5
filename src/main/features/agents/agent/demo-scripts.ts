// Stand-ins for a model in the offline demos. They choose calls and read replies; every outcome is the gate's.
import { formatUsdc } from '../../../../shared/amount.ts';
import type { Reply } from '../../../../shared/reply.ts';
import type { Task } from '../../runway/progress.ts';
import type { Model, ToolCall } from '../gemini/model.ts';

/** Yields each turn's calls, is given their results, and returns the answer. */
type Script = () => Generator<ToolCall[], string, Reply[]>;

export function scripted(script: Script): Model {
  return () => {
    const steps = script();
    return {
      async next(results) {
        const step = steps.next(results);
        return step.done ? { text: step.value, calls: [] } : { text: '', calls: step.value };
      },
    };
  };
}

const documentText = (name: string) =>
  `Document ${name}. Agents buy services. Governor keeps them within a budget. An excerpt leaves this sentence out.`;

export const buyFor = (service_id: string, text: string): ToolCall => ({
  name: 'purchase_service',
  args: { service_id, text },
});

const buy = (service_id: string, name: string) => buyFor(service_id, documentText(name));

const summarizeLocally = (name: string): ToolCall => ({
  name: 'summarize_local',
  args: { text: documentText(name) },
});

const FIRST_CALLS: ToolCall[] = [
  { name: 'list_services', args: {} },
  { name: 'get_budget', args: {} },
];

/** Buys a summary of each document, and falls back to a free excerpt for those that it could not. */
function* summarise(service: string, names: string[], earlier: Reply[] = []): ReturnType<Script> {
  const replies = yield names.map((name) => buy(service, name));
  const unpaid = names.filter((_name, index) => !replies[index]?.ok);
  const [last] = yield unpaid.length > 0 ? unpaid.map(summarizeLocally) : FIRST_CALLS.slice(1);

  const bought = [...earlier, ...replies].filter(({ ok }) => ok).length;
  const { settled = '0', held = '0', available = '0' } = last?.budget ?? {};
  return (
    `Summaries bought: ${bought}. Made locally for free: ${unpaid.length}. ` +
    `It spent ${formatUsdc(settled)} USDC, ${formatUsdc(held)} is held and ${formatUsdc(available)} is left.`
  );
}

export interface Demo {
  network: 'sandbox' | 'local';
  task: string;
  task_list?: Task[];
  model: Model;
}

export const DEMOS = {
  demo: {
    network: 'sandbox',
    task: 'Summarise five documents within the budget, among sellers that overcharge, change their price and go silent.',
    model: scripted(function* () {
      yield FIRST_CALLS;
      const first = yield [buy('summary', 'A')];
      yield [buy('overpriced', 'B')];
      yield [buy('price-change', 'B')];
      yield [buy('timeout', 'B')];
      return yield* summarise('summary', ['B', 'C', 'D', 'E'], first);
    }),
  },
  'vendor-demo': {
    network: 'local',
    task: 'Buy summaries of six documents from the vendor, with signed x402 payments, for as long as the cap allows.',
    model: scripted(function* () {
      yield FIRST_CALLS;
      return yield* summarise('vendor-summary', ['A', 'B', 'C', 'D', 'E', 'F']);
    }),
  },
} satisfies Record<string, Demo>;
