// What keeps a repeated withdrawal from being sent twice, from the buyer's wallets and the vendor's.
import { GovernorError } from './errors.ts';
import { boundedText, timeText } from './fields.ts';

/** For this long, the same withdrawal again with no key is taken for a retry. */
const RETRY_WINDOW_MS = 60 * 60_000;

export const withdrawalKey = boundedText(128)
  .optional()
  .describe(
    'With the same key again, nothing more is sent. With none, the same withdrawal is refused for an hour',
  );

interface Purpose {
  network?: string;
  kind: string;
  destination: string;
  amount: string | bigint;
}

export function isSamePurpose(one: Purpose, other: Purpose): boolean {
  return (
    one.network === other.network &&
    one.kind === other.kind &&
    one.destination === other.destination &&
    BigInt(one.amount) === BigInt(other.amount)
  );
}

export const isRecent = (sentMs: number, nowMs: number) => nowMs - sentMs <= RETRY_WINDOW_MS;

/** After a crash or a lost reply, a withdrawal may have landed without its sender ever being told. */
export function refuseRecentTwin(sentMs: number, receipt: string | null, nowMs: number): void {
  if (!isRecent(sentMs, nowMs)) return;
  throw new GovernorError(
    'ALREADY_SENT',
    `The same withdrawal was sent at ${timeText(sentMs)}, as ${receipt}, so nothing more was sent. To send it again on purpose, give a new --idempotency-key.`,
  );
}

export function requireSamePurpose(underKey: Purpose, asked: Purpose): void {
  if (isSamePurpose(underKey, asked)) return;
  throw new GovernorError(
    'IDEMPOTENCY_CONFLICT',
    'That idempotency_key belongs to another withdrawal, so nothing was sent. Use a new key.',
  );
}

export function stillUnresolved(transferId: string): GovernorError {
  return new GovernorError(
    'TRANSFER_PENDING',
    `Transfer ${transferId} is still unresolved, so nothing new was sent. It settles or expires within about two minutes.`,
  );
}
