// The Governor session under a conversation. It sends the transcript in order, and follows the budget.
import { clipped, type Line, MOST_CHARACTERS } from '../../main/agents/agent/transcript.ts';
import type { Api } from '../../main/api.ts';
import { GovernorError, hasCode, messageOf } from '../../shared/errors.ts';
import { oneAtATime } from '../../shared/one-at-a-time.ts';
import type { Ask } from './access.ts';

const POLL_MS = 1_000;

export type SessionView = Api['sync_transcript']['output'];
export type Terms = Omit<Api['start_session']['input'], 'task' | 'session_id'>;
export type Session = ReturnType<typeof createSession>;

const fitted = (text: string) => clipped(text, MOST_CHARACTERS - 1);

export function createSession(ask: Ask, session_id: string, terms: Terms, onChange: () => void) {
  const unsent: Line[] = [];
  let view: SessionView | null = null;
  let trouble: string | null = null;
  const inTurn = oneAtATime();
  const pace = { pollMs: POLL_MS };
  let timer: NodeJS.Timeout | undefined;
  let isClosed = false;

  /** Lines wait while Governor is away, and go once it is back. */
  async function exchange(): Promise<void> {
    if (!view) return;
    const before = JSON.stringify([view, trouble]);
    try {
      do {
        const [line] = unsent;
        view = await ask('sync_transcript', { session_id, line }).catch((error: unknown) => {
          // It would be refused for ever, and hold up the rest.
          if (hasCode(error, 'INVALID_ARGUMENTS') && view) return view;
          throw error;
        });
        if (line) unsent.shift();
      } while (unsent.length > 0);
      trouble = null;
    } catch (error) {
      trouble = messageOf(error);
    }
    if (JSON.stringify([view, trouble]) !== before) onChange();
  }

  const sync = (): Promise<void> =>
    inTurn(async () => {
      await exchange();
      clearTimeout(timer);
      if (!isClosed) timer = setTimeout(() => void sync(), pace.pollMs);
    });

  async function join(task: string, network = terms.network): Promise<void> {
    view = await ask('start_session', { ...terms, session_id, task, network });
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
    /** They may be changed until it is opened. */
    terms,
    pace,
    /** Null until the session is opened. */
    view: () => view,
    network: () => view?.network ?? terms.network,
    /** Why the view may be out of date. */
    trouble: () => trouble,

    async assertNameIsFree(): Promise<void> {
      if (!(await find())) return;
      const advice = `Choose another name, or use --resume ${session_id}.`;
      throw new GovernorError('SESSION_EXISTS', `Session "${session_id}" already exists. ${advice}`);
    },
    open: (task: string) => join(fitted(task)),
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
        answer: answer.trim() ? fitted(answer) : undefined,
      });
    },
    close(): Promise<void> {
      isClosed = true;
      return sync();
    },
  };
}
