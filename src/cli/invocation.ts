// What every command shares: its settings, its connection to the core, its output and its exit code.
import type { OperationName, Output } from '../client/client.ts';
import { placeOf, readRemoteConfig } from '../main/shells/remote/config.ts';
import { readSettings } from '../main/platform/settings/settings.ts';
import { exitCodeOf } from '../shared/outcomes.ts';
import type { Reply } from '../shared/reply.ts';
import { connect, type Connection } from './connection.ts';
import { showingProgress } from './progress.ts';
import { createPrompter } from './prompter.ts';
import { printJson, printLines, printProblem } from './terminal.ts';

export interface GlobalOptions {
  dataDir?: string;
  json?: boolean;
  passphraseStdin?: boolean;
}

export type Invocation = ReturnType<typeof createInvocation>;

type DataOf<Name> = Name extends OperationName ? Output<Name> : unknown;

const INTERRUPTED = 130;

/** Windows has no SIGTERM. It sends the other two for Ctrl+Break, and when the console is closed. */
const STOP_SIGNALS = ['SIGINT', ...(process.platform === 'win32' ? ['SIGBREAK', 'SIGHUP'] : ['SIGTERM'])];

/** A signal to a process group also comes a second time, passed on by npm. */
const REPEATED_SIGNAL_MS = 500;

const QUIET_STOP_MS = 10_000;
const STILL_WAITING =
  'Finishing work under way. Interrupt again to stop now: a seller that has been paid may then keep its goods.';

export function createInvocation(options: () => GlobalOptions) {
  const interruption = new AbortController();
  const prompter = createPrompter(
    () => options().passphraseStdin === true,
    () => {
      const remoteConfig = readRemoteConfig(settings().dataDir);
      return remoteConfig ? placeOf(remoteConfig) : undefined;
    },
  );
  let connection: Promise<Connection> | undefined;
  let exitCode = 0;
  /** Asked for once, however many calls the command makes. */
  let knownPassphrase: string | undefined;
  let firstSignalAt: number | undefined;
  let isIgnoringSignals = false;

  // The first signal lets payments under way finish. A second one does not wait, which is safe too.
  for (const signal of STOP_SIGNALS) {
    process.on(signal, () => {
      if (isIgnoringSignals) return;
      if (firstSignalAt === undefined) setTimeout(() => console.error(STILL_WAITING), QUIET_STOP_MS).unref();
      firstSignalAt ??= Date.now();
      if (Date.now() - firstSignalAt > REPEATED_SIGNAL_MS) process.exit(INTERRUPTED);
      interruption.abort(signal);
    });
  }

  const settings = (port?: number) => readSettings({ dataDir: options().dataDir, port });

  return {
    settings,
    prompter,
    signal: interruption.signal,
    /** Call this before work that must not be reported as interrupted, because the user would then repeat it. */
    ignoreInterruptions: () => void (isIgnoringSignals = true),
    /** For a command that passes on another program's exit code. */
    exitWith: (code: number) => void (exitCode = code),
    wantsJson: () => options().json === true,

    /** Asks for the passphrase only if the operation turns out to need it. With `create: false`, no ledger is made. */
    async call<Name extends string>(
      name: Name,
      input: object,
      { create = true, signal = interruption.signal } = {},
    ): Promise<Reply<DataOf<Name>>> {
      const core = await (connection ??= connect(settings(0), create, name));
      const send = (passphrase?: string) =>
        // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the registry that types it also answers it
        showingProgress(core, name, core.call(name, input, { signal, passphrase })) as Promise<
          Reply<DataOf<Name>>
        >;
      const reply = await send();
      if (reply.code !== 'PASSPHRASE_REQUIRED' || !prompter.canAsk()) return reply;
      const sealed = await send((knownPassphrase ??= await prompter.ask('Passphrase')));
      if (!sealed.ok) knownPassphrase = undefined;
      return sealed;
    },

    /** With --json, prints `json`: by default the data of a success, or the whole of a refusal. */
    report(reply: Reply, show?: () => void, json: unknown = reply.ok ? reply.data : reply): void {
      exitCode = exitCodeOf(reply);
      if (options().json) printJson(json);
      else show?.();
      if (reply.message) printProblem(reply.ok ? reply.message : `${reply.code}: ${reply.message}`);
    },

    /** As `report`, with the lines that a person is shown for a success. */
    reportLines<Data>(reply: Reply<Data>, linesOf: (data: Data) => string[]): void {
      this.report(reply, () => reply.ok && linesOf(reply.data).forEach((line) => printLines(line)));
    },

    async finish(): Promise<number> {
      await connection?.then(
        (core) => core.close(),
        () => {},
      );
      const stoppedAsAsked = interruption.signal.reason === 'SIGTERM' && connection === undefined;
      return interruption.signal.aborted && !stoppedAsAsked ? INTERRUPTED : exitCode;
    },
  };
}
