import { LRUCache } from 'lru-cache';
import { GovernorError } from '../../../../shared/errors.ts';
import { isObject } from '../../../../shared/json.ts';
import type { Reply } from '../../../../shared/reply.ts';
import type { Call } from '../../../platform/operations/operation.ts';

const FREE_GUESSES = 5;
const LONGEST_WAIT_MS = 15 * 60_000;
const FORGOTTEN_AFTER_MS = 60 * 60_000;
const MOST_GUESSERS = 50_000;

interface Guesser {
  wrong: number;
  wrongAt: number;
  inFlight: number;
}

/** Whether a call tries a passphrase, in its header or in its input. */
export const isGuess = (input: unknown, { passphrase }: Call) =>
  passphrase !== undefined || (isObject(input) && 'passphrase' in input);

/** Doubles a client's wait after each wrong passphrase. There is no global limit, which an attacker could use up. */
export function createGuessLimit(now: () => number = Date.now) {
  const guessers = new LRUCache<string, Guesser>({ maxSize: MOST_GUESSERS, sizeCalculation: () => 1 });

  return async (name: string, guess: () => Promise<Reply>): Promise<Reply> => {
    const guesser = guessers.get(name) ?? { wrong: 0, wrongAt: 0, inFlight: 0 };
    guessers.set(name, guesser);
    if (now() - guesser.wrongAt > FORGOTTEN_AFTER_MS) guesser.wrong = 0;

    // Guesses under way count too, or a thousand could be sent before the first was answered.
    if (guesser.wrong + guesser.inFlight >= FREE_GUESSES) {
      const pauseMs = Math.min(2000 * 2 ** (guesser.wrong - FREE_GUESSES), LONGEST_WAIT_MS);
      const leftMs = guesser.wrongAt + pauseMs - now();
      if (leftMs > 0 || guesser.inFlight > 0) {
        const retryAfterSeconds = Math.max(1, Math.ceil(leftMs / 1000));
        throw new GovernorError(
          'TOO_MANY_GUESSES',
          `Too many tries of the passphrase. Try again in ${retryAfterSeconds} s.`,
          { retryAfterSeconds },
        );
      }
    }

    guesser.inFlight++;
    const reply = await guess().finally(() => guesser.inFlight--);
    if (reply.code === 'WRONG_PASSPHRASE')
      Object.assign(guesser, { wrong: guesser.wrong + 1, wrongAt: now() });
    return reply;
  };
}
