// Any action may be refused for lack of the passphrase. One dialog then asks for it, and the action is retried.
import { refused, type Reply } from '../../shared/reply.ts';
import { createQuestion } from './store.ts';

const CODES = ['PASSPHRASE_REQUIRED', 'PASSPHRASE_NOT_SET'] as const;

/** Asking opens the dialog, and gives false if the user cancels. */
export const [askPassphrase, usePassphraseQuestion] = createQuestion<(typeof CODES)[number]>();

/** A retry is safe, because the core gives these refusals before it changes anything. */
export async function withPassphrase<Data>(attempt: () => Promise<Reply<Data>>): Promise<Reply<Data>> {
  const reply = await attempt();
  const code = CODES.find((one) => one === reply.code);
  if (!code) return reply;
  return (await askPassphrase(code))
    ? attempt()
    : refused(code, 'This needs the passphrase, so nothing was done.');
}
