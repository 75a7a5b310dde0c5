// Prints a long call's progress on stderr. It polls the core, so it works wherever the core runs.
import { setTimeout as sleep } from 'node:timers/promises';
import { progressText, progressView } from '../shared/progress.ts';
import type { Reply } from '../shared/reply.ts';
import { type Connection, roleFor } from './connection.ts';
import { printProblem } from './terminal.ts';

const POLL_MS = 1000;
const PERCENT_PER_LINE = 10;

/**
 * Shows the progress of the operation `name`, and of Governor's own background work, which the call may be waiting
 * for.
 */
export function showingProgress(core: Connection, name: string, replied: Promise<Reply>): Promise<Reply> {
  const over = new AbortController();
  const { signal } = over;
  const said = new Set<string>();

  async function follow(): Promise<void> {
    const asked = roleFor(name) === 'vendor' ? 'vendor_progress' : 'get_progress';
    for (;;) {
      await sleep(POLL_MS, undefined, { signal });
      const { running } = progressView.parse((await core.call(asked, {}, { signal })).data);
      const job = running.findLast(({ operation }) => operation === name || operation === null);
      if (!job || signal.aborted) continue;
      const stage = `${job.id} ${job.step} ${Math.floor((job.percent ?? 0) / PERCENT_PER_LINE)}`;
      if (!said.has(stage)) printProblem(progressText(job));
      said.add(stage);
    }
  }

  // If the connection fails, the call itself reports that.
  follow().catch(() => {});
  return replied.finally(() => over.abort());
}
