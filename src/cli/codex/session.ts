// The Governor session of a conversation. It sends the transcript in order, and polls the budget.
import { clipped, type Line, MOST_CHARACTERS } from '../../main/features/agents/agent/transcript.ts';
import type { Api } from '../../main/api.ts';
import { GovernorError, hasCode, messageOf } from '../../shared/errors.ts';
import { oneAtATime } from '../../shared/one-at-a-time.ts';
import { agentCaller } from '../agent-access.ts';
import type { Address } from '../agent-address.ts';

const POLL_MS = 1_000;

export type SessionView = Api['sync_transcript']['output'];
export type SessionOptions = Omit<Api['start_session']['input'], 'task' | 'session_id'>;
export type Session = ReturnType<typeof createSession>;

const truncated = (text: string) => clipped(text, MOST_CHARACTERS - 1);

export function createSession(
  address: Address,
  session_id: string,
  sessionOptions: SessionOptions,
  onChange: () => void,
) {
  const ask = agentCaller(address);
  const unsent: Line[] = [];
  let view: SessionView | null = null;
  let syncError: string | null = null;
  const enqueue = oneAtATime();
  const polling = { intervalMs: POLL_MS };
  let timer: NodeJS.Timeout | undefined;
  let isClosed = false;

  /** Lines are queued while Governor is unreachable, and sent when it is back. */
  async function exchange(): Promise<void> {
    if (!view) return;
    const before = JSON.stringify([view, syncError]);
    try {
      do {
        const [line] = unsent;
        view = await ask('sync_transcript', { session_id, line }).catch((error: unknown) => {
          // An invalid line is dropped, or it would block the lines after it for ever.
          if (hasCode(error, 'INVALID_ARGUMENTS') && view) return view;
          throw error;
        });
        if (line) unsent.shift();
      } while (unsent.length > 0);
      syncError = null;
    } catch (error) {
      syncError = messageOf(error);
    }
    if (JSON.stringify([view, syncError]) !== before) onChange();
  }

  const sync = (): Promise<void> =>
    enqueue(async () => {
      await exchange();
      clearTimeout(timer);
      if (!isClosed) timer = setTimeout(() => void sync(), polling.intervalMs);
    });

  async function join(task: string, network = sessionOptions.network): Promise<void> {
    view = await ask('start_session', { ...sessionOptions, session_id, task, network });
    onChange();
    void sync();
  }

  const find = () =>
    ask('sync_transcript', { session_id }).catch((error: unknown) => {
      if (hasCode(error, 'UNKNOWN_SESSION')) return null;
      throw error;
    });

  return {
    id: session_id,
    /** A temporary agent ends with this command. */
    isResumable: !address.isTemporary,
    /** The options may be changed until the session is opened. */
    sessionOptions,
    polling,
    /** Null until the session is opened. */
    view: () => view,
    network: () => view?.network ?? sessionOptions.network,
    /** Why the view may be out of date. */
    syncError: () => syncError,

    async assertNameIsFree(): Promise<void> {
      if (!(await find())) return;
      const advice = `Choose another name, or use --resume ${session_id}.`;
      throw new GovernorError('SESSION_EXISTS', `Session "${session_id}" already exists. ${advice}`);
    },
    open: (task: string) => join(truncated(task)),
    /** Governor refuses a session that has ended, or whose policy has changed. */
    async rejoin(): Promise<void> {
      const { task, network } = await ask('sync_transcript', { session_id });
      await join(task, network);
    },

    async awaitsApproval(): Promise<boolean> {
      await sync();
      if (view?.budget.held === '0') return false;
      const { attempts } = await ask('get_session', { session_id });
      return attempts.some(({ status }) => status === 'RESERVED');
    },

    record(line: Line): void {
      unsent.push(line);
      void sync();
    },
    async finish(status: 'COMPLETED' | 'STOPPED', answer: string): Promise<void> {
      await sync();
      view = await ask('finish_session', {
        session_id,
        status,
        answer: answer.trim() ? truncated(answer) : undefined,
      });
    },
    close(): Promise<void> {
      isClosed = true;
      return sync();
    },
  };
}
