// Any action may be refused for lack of the passphrase. One dialog then asks for it, and the action is retried.
import { useSyncExternalStore } from 'react';
import { refused, type Reply } from '../../shared/reply.ts';

const CODES = ['PASSPHRASE_REQUIRED', 'PASSPHRASE_NOT_SET'] as const;

interface Question extends PromiseWithResolvers<boolean> {
  code: (typeof CODES)[number];
}

let question: Question | null = null;
const listeners = new Set<() => void>();

function show(next: Question | null): void {
  question = next;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** Opens the dialog, or joins the one that is open. Returns false if the user cancels. */
export function askPassphrase(code: Question['code']): Promise<boolean> {
  if (question) return question.promise;
  const asked = { code, ...Promise.withResolvers<boolean>() };
  show(asked);
  return asked.promise.finally(() => show(null));
}

export function usePassphraseQuestion(): Question | null {
  return useSyncExternalStore(subscribe, () => question);
}

/** A retry is safe, because the core gives these refusals before it changes anything. */
export async function withPassphrase<Data>(attempt: () => Promise<Reply<Data>>): Promise<Reply<Data>> {
  const reply = await attempt();
  const code = CODES.find((one) => one === reply.code);
  if (!code) return reply;
  return (await askPassphrase(code))
    ? attempt()
    : refused(code, 'This needs the passphrase, so nothing was done.');
}
