import { formatUsdc } from '../../../shared/amount.ts';
import { routes } from '../../../shared/routes.ts';
import { showInApp } from '../../desktop-app.ts';
import type { Chat } from '../chat.ts';
import { spendingOf } from '../format.ts';
import { describeRunway } from './budget.ts';
import { openSettings } from './settings.ts';

export interface Host {
  quit: () => void;
  dataDir: string;
}

interface Command {
  help: string;
  run(chat: Chat, argument: string, host: Host): string | void | Promise<void>;
}

const KEYS = [
  ['Enter', 'Sends; while Codex works, adds to its task'],
  ['Ctrl+J', 'Starts a new line'],
  ['Up, Down', 'Recall earlier prompts'],
  ['Esc', 'Stops Codex; the next prompt resumes'],
  ['Tab', 'Selects a tool call, which Enter opens; Shift+Tab goes back'],
  ['Ctrl+T', 'Opens or closes every tool call'],
  ['PgUp, PgDn', 'Scroll; Ctrl+L returns to the end'],
  ['Ctrl+Q', 'Quits'],
];

const setting = (name: 'model' | 'effort'): Command => ({
  help: `Shows the ${name}, or sets it for the next prompts`,
  run({ settings }, value) {
    if (value) settings[name] = value;
    return `The ${name} is ${settings[name] ?? "Codex's own setting"}.`;
  },
});

export const COMMANDS = new Map<string, Command>(
  Object.entries({
    '/help': {
      help: 'Lists commands and keys',
      run: (): string =>
        [...[...COMMANDS].map(([name, { help }]) => [name, help]), ...KEYS]
          .map(([name = '', help]) => name.padEnd(12) + help)
          .join('\n'),
    },
    '/budget': {
      help: 'Shows the caps, spending and Runway',
      run({ session }) {
        const view = session.view();
        if (!view) return 'The first prompt opens a session, with its budget.';
        const { budget, runway, agent_id, network } = view;
        return [
          `Session ${session.id} of agent ${agent_id}, on ${network}: ${spendingOf(budget)}.`,
          `Caps: ${formatUsdc(budget.session_cap)} USDC in all, and ${formatUsdc(budget.per_call_cap)} a call.`,
          `Runway is ${runway.state}. ${describeRunway(runway)}`,
          `To raise the cap, use Sessions in the app, or: governor session set-cap ${session.id} AMOUNT`,
        ].join('\n');
      },
    },
    '/app': {
      help: 'Shows the session in the app (Ctrl+O)',
      run({ session, notify }, _argument, { dataDir }) {
        const route = session.view() ? routes.session(session.id) : routes.overview;
        showInApp(dataDir, route, (message) => notify('problem', message));
        return 'Opening the app.';
      },
    },
    '/settings': { help: 'Changes the model, network, caps and more (Ctrl+S)', run: openSettings },
    '/model': setting('model'),
    '/effort': setting('effort'),
    '/stop': { help: 'Stops Codex', run: (chat) => chat.stop() },
    '/finish': {
      help: 'Ends the session with the last answer, and quits',
      run: (chat, _argument, { quit }) => chat.finish().then(quit),
    },
    '/quit': {
      help: 'Quits, and leaves the session open for --resume',
      run: (_chat, _argument, { quit }) => quit(),
    },
  } satisfies Record<string, Command>),
);

/** A path such as /etc/hosts is a prompt, not a command. */
export const isCommand = (text: string) => /^\/[a-z]*(\s|$)/.test(text);

export async function runCommand(text: string, chat: Chat, host: Host): Promise<void> {
  const [name = '', argument = ''] = text.split(/\s+/);
  const command = COMMANDS.get(name);
  if (!command) return chat.notify('problem', `There is no command ${name}. /help lists them.`);
  const told = await command.run(chat, argument, host);
  if (told) chat.notify('notice', told);
}
