// Runs one task without interaction. Progress goes to stderr, and the answer to stdout.
import { ok, type Reply } from '../../shared/reply.ts';
import type { Invocation } from '../invocation.ts';
import { printLines, printProblem } from '../terminal.ts';
import type { Chat } from './chat.ts';
import type { Entry } from './entries.ts';
import { exitSummary, rowsOf } from './format.ts';

function progressOf(entry: Entry): string[] {
  switch (entry.kind) {
    case 'tool':
      return [`  ${`${entry.name} ${entry.subject}`.trim()}: ${entry.outcome || 'OK'}`];
    case 'model':
      // Marked, so that a model's words cannot pass for a line of ours.
      return entry.isCommentary ? rowsOf(entry.text).map((row) => `  | ${row}`) : [];
    case 'notice':
      return [`  ${entry.text}`];
    case 'user':
    case 'problem':
      return [];
  }
}

interface Unfinished {
  code: string;
  message: string;
}

async function workOn(chat: Chat, task: string): Promise<Unfinished | null> {
  const { status, problem = 'Codex failed.' } = await chat.send(task);
  if (status === 'failed') return { code: 'CODEX_FAILED', message: problem };
  if (status === 'completed') {
    // Finishing the session would cancel the purchase before the operator could decide.
    if (await chat.session.awaitsApproval())
      return { code: 'APPROVAL_PENDING', message: 'A purchase waits for approval. Decide it, then resume.' };
    await chat.finish();
  }
  return chat.session.view()?.status === 'COMPLETED'
    ? null
    : { code: 'STOPPED', message: 'Codex did not finish the task.' };
}

export async function runTask(chat: Chat, task: string, invocation: Invocation): Promise<void> {
  for (const line of chat.entries().flatMap((entry) => (entry.kind === 'notice' ? progressOf(entry) : [])))
    printProblem(line);
  chat.events.on('entry', (entry) => progressOf(entry).forEach((line) => printProblem(line)));
  chat.events.on('change', () => {
    const question = chat.question();
    question?.answer(null);
    if (question) printProblem(`  Denied, because there is nobody to ask: ${question.title}`);
  });
  invocation.signal.addEventListener('abort', chat.stop);

  let unfinished: Unfinished | null;
  try {
    if (invocation.signal.aborted) return;
    unfinished = await workOn(chat, task);
  } finally {
    await chat.close();
  }

  const answer = chat.answer();
  const data = { ...chat.session.view(), answer: answer || null };
  const reply: Reply = unfinished ? { ok: false, ...unfinished, data } : ok(data);
  invocation.report(reply, () => printLines(...(answer ? rowsOf(answer) : [])));
  for (const line of exitSummary(chat.session)) printProblem(line);
}
