// A remote control room remembers its passphrase here. The server keeps no unlocked state, so any instance can take
// any call.
import { timeText } from '../../../shared/fields.ts';
import type { Reply } from '../../../shared/reply.ts';
import { IDLE_LOCK_MS } from '../../core/custody/keyring.ts';
import { canonicalName } from '../../platform/operations/dispatch.ts';

type Ask = (name: string, input: object, passphrase?: string) => Promise<Reply>;

/**
 * Keeps the passphrase from `unlock` until it has been idle for a while, and sends it only when the server requires
 * it.
 */
export function createPassphraseCache(onChange: () => void, now: () => number = Date.now) {
  let held: { passphrase: string; until: number } | null = null;
  let idleTimer: NodeJS.Timeout | undefined;
  // The time is checked too, because timers pause while the machine sleeps.
  const current = () => (held && now() < held.until ? held : null);

  function remember(passphrase: string): void {
    held = { passphrase, until: now() + IDLE_LOCK_MS };
    clearTimeout(idleTimer);
    idleTimer = setTimeout(forget, IDLE_LOCK_MS).unref();
  }

  function forget(): void {
    held = null;
    clearTimeout(idleTimer);
    onChange();
  }

  async function answer(ask: Ask, name: string, input: object): Promise<Reply> {
    if (name === 'lock') forget();
    const reply = await ask(name, input);
    if (name === 'unlock' && reply.ok && 'passphrase' in input) remember(String(input.passphrase));

    const passphrase = current()?.passphrase;
    if (reply.code !== 'PASSPHRASE_REQUIRED' || passphrase === undefined) return reply;
    remember(passphrase);
    const sealed = await ask(name, input, passphrase);
    if (sealed.code !== 'WRONG_PASSPHRASE') return sealed;
    forget();
    return reply;
  }

  return {
    forget,
    async call(ask: Ask, name: string, input: object): Promise<Reply> {
      const reply = await answer(ask, canonicalName(name), input);
      const [{ data }, until] = [reply, current()?.until];
      if (!until || typeof data !== 'object' || data === null || !('control_room_unlocked_until' in data))
        return reply;
      return { ...reply, data: { ...data, control_room_unlocked_until: timeText(until) } };
    },
  };
}
