// Prints a run's progress on stderr. It polls the transcript, which also works when a running app does the run.
import { setTimeout as sleep } from 'node:timers/promises';
import type { TranscriptEntry } from '../../main/features/agents/agent/transcript.ts';
import { formatUsdc } from '../../shared/amount.ts';
import type { Invocation } from '../invocation.ts';
import { printProblem } from '../terminal.ts';

const POLL_MS = 250;

export async function withProgress<Result>(
  invocation: Invocation,
  session: { session_id: string; create: boolean },
  run: () => Promise<Result>,
): Promise<Result> {
  const { session_id, create } = session;
  const read = async (page: object) =>
    (await invocation.call('get_transcript', { session_id, ...page }, { create })).data?.entries ?? [];

  let after = (await read({ limit: 1 }))[0]?.seq ?? 0;
  const ended = run();
  const over = ended.then(
    () => true,
    () => true,
  );
  for (let isOver = false; !isOver;) {
    isOver = await Promise.race([over, sleep(POLL_MS, false)]);
    for (const entry of await read({ after, limit: 200 })) {
      for (const line of linesOf(entry, session_id)) printProblem(line);
      after = entry.seq;
    }
  }
  return ended;
}

function linesOf(entry: TranscriptEntry, sessionId: string): string[] {
  switch (entry.kind) {
    case 'started':
      return [`Session ${sessionId} is running on ${entry.model ?? 'a script'}. Ctrl+C stops it.`];
    case 'model':
      // The prefix keeps a model's words from passing for Governor's own output.
      return entry.text.split('\n').flatMap((line) => (line.trim() ? `  | ${line}` : []));
    case 'tool': {
      const left = entry.budget
        ? ` (${formatUsdc(entry.budget.spendable ?? entry.budget.available)} USDC left)`
        : '';
      return [`  ${[entry.tool, entry.service_id].filter(Boolean).join(' ')}: ${entry.code}${left}`];
    }
    case 'notice':
      return [`  ${entry.text}`];
    case 'user':
    case 'ended':
      return [];
  }
}
