import { globSync } from 'node:fs';
import { restorerFor } from '../../main/shells/restore.ts';
import { GovernorError } from '../../shared/errors.ts';
import { ok } from '../../shared/reply.ts';
import {
  PASSPHRASE_LABELS,
  PREVIEW_SECTIONS,
  type RestorePreview,
  type RestoreSecrets,
} from '../../shared/restore.ts';
import type { Invocation } from '../invocation.ts';
import { printLines, printProblem } from '../terminal.ts';

interface Options {
  dryRun?: boolean;
  confirm?: boolean;
  skipPresentVault?: boolean;
}

const linesOf = (preview: RestorePreview) => [
  `The backup${preview.made_at ? ` of ${preview.made_at}` : ''} has ${preview.entries} journal entries, and passes its audit.`,
  ...PREVIEW_SECTIONS.filter(([name]) => preview[name].length > 0).flatMap(([name, title]) => [
    title,
    ...preview[name].map((sentence) => `  - ${sentence}`),
  ]),
];

export async function restore(invocation: Invocation, folder: string, options: Options): Promise<void> {
  const { prompter, signal } = invocation;
  const settings = invocation.settings();
  const restorer = restorerFor(settings, folder);

  /** Asks for each passphrase as it turns out to be needed. */
  async function withSecrets<Result>(
    work: (secrets: RestoreSecrets) => Promise<Result>,
    passphrases: string[] = [],
  ): Promise<Result> {
    try {
      return await work({ passphrases, skipPresentVault: options.skipPresentVault });
    } catch (error) {
      const label = error instanceof GovernorError && PASSPHRASE_LABELS[error.code];
      if (!label) throw error;
      if (passphrases.length > 0) printProblem(error.message);
      return withSecrets(work, [...passphrases, await prompter.ask(label)]);
    }
  }

  if (options.dryRun) {
    const preview = await withSecrets(restorer.preview);
    return invocation.report(ok(preview), () => printLines(...linesOf(preview)));
  }

  async function confirm(preview: RestorePreview): Promise<void> {
    for (const line of linesOf(preview)) printProblem(line);
    const isNewDirectory =
      !restorer.isInService &&
      globSync(['*.sqlite3', 'vault.json', 'vendor'], { cwd: settings.dataDir }).length === 0;
    const isConfirmed =
      !signal.aborted && (options.confirm || isNewDirectory || (await prompter.confirm('Restore it?')));
    if (!isConfirmed)
      throw new GovernorError(
        'CONFIRMATION_REQUIRED',
        'Nothing was changed. To restore it, answer yes at a terminal, or add --confirm.',
      );
    invocation.ignoreInterruptions();
  }
  const restored = await withSecrets((secrets) => restorer.restore(secrets, confirm));
  invocation.report(ok(restored), () =>
    printLines(
      `Restored ${restored.entries} journal entries. Spending is frozen until: governor unfreeze`,
      ...(restored.replaced === null ? [] : [`The files that were replaced are now in ${restored.replaced}`]),
    ),
  );
}
