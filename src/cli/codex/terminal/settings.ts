// The /settings menu. What shapes the session is fixed once the first prompt has opened it.
import { TOOL_APPROVALS } from '../flags.ts';
import { formatUsdc, parseUsdc } from '../../../shared/amount.ts';
import { invalid, messageOf } from '../../../shared/errors.ts';
import { NETWORKS } from '../../../shared/networks.ts';
import type { Chat } from '../chat.ts';

const POLICY = "The policy's";
const DONE = 'Done';

interface Setting {
  name: string;
  help: string;
  value: string;
  choices: readonly string[];
  takesText?: boolean;
  isFixed?: boolean;
  set(value: string): unknown;
}

function settingsOf(chat: Chat): Setting[] {
  const { settings, session } = chat;
  const view = session.view();
  const isFixed = view !== null;

  function cap(name: string, field: 'session_cap' | 'per_call_cap'): Setting {
    const amount = view?.budget[field] ?? session.sessionOptions.limits?.[field];
    return {
      name,
      help: "Type an amount in USDC. It cannot be above the policy's.",
      value: amount ? `${formatUsdc(amount)} USDC` : POLICY,
      choices: [POLICY],
      takesText: true,
      isFixed,
      set(typed) {
        const atomic = typed === POLICY ? undefined : parseUsdc(typed);
        if (atomic === 0n) throw invalid('A cap must be above zero.');
        session.sessionOptions.limits = { ...session.sessionOptions.limits, [field]: atomic?.toString() };
      },
    };
  }

  return [
    {
      name: 'Model',
      help: 'Type the name of a model, for the next prompts.',
      value: settings.model,
      choices: [],
      takesText: true,
      set: (model) => (settings.model = model),
    },
    {
      name: 'Effort',
      help: 'How hard the model reasons, for the next prompts.',
      value: settings.effort ?? "Codex's own",
      choices: ['low', 'medium', 'high'],
      takesText: true,
      set: (effort) => (settings.effort = effort),
    },
    {
      name: 'Refresh',
      help: 'How often the budget is read.',
      value: `${session.polling.intervalMs / 1000} s`,
      choices: ['1 s', '1.5 s', '3 s', '5 s'],
      set: (seconds) => (session.polling.intervalMs = Number.parseFloat(seconds) * 1000),
    },
    {
      name: 'Network',
      help: 'The agent must have been granted it. Mainnet is real money.',
      value: session.network() ?? 'sandbox',
      choices: NETWORKS,
      isFixed,
      set: (name) => (session.sessionOptions.network = NETWORKS.find((network) => network === name)),
    },
    cap('Session cap', 'session_cap'),
    cap('Per-call cap', 'per_call_cap'),
    {
      name: 'Tool approval',
      help: "When Codex asks before one of Governor's tools. With approve, the caps alone decide.",
      value: chat.toolApproval(),
      choices: TOOL_APPROVALS,
      isFixed,
      set: chat.setToolApproval,
    },
  ];
}

const rowOf = ({ name, value, isFixed }: Setting) => `${name.padEnd(15)}${value}${isFixed ? ' (fixed)' : ''}`;

async function change(chat: Chat, setting: Setting): Promise<void> {
  const { name, help, value, choices, takesText, isFixed } = setting;
  if (isFixed) throw invalid(`${name} was fixed when the session opened.`);
  const given = await chat.askUser({
    title: name,
    details: help,
    choices: [...new Set([value, ...choices])],
    typed: takesText ? 'open' : undefined,
  });
  if (given && given !== value) await setting.set(given);
}

export async function openSettings(chat: Chat): Promise<void> {
  for (;;) {
    const settings = settingsOf(chat);
    const details = 'These last until you quit. The last four are fixed by the first prompt.';
    const row = await chat.askUser({ title: 'Settings', details, choices: [...settings.map(rowOf), DONE] });
    const chosen = settings.find((setting) => rowOf(setting) === row);
    if (!chosen) return;
    await change(chat, chosen).catch((error: unknown) => chat.notify('problem', messageOf(error)));
  }
}
