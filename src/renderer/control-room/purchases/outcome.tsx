import { formatUsdc } from '../../../shared/amount.ts';
import { explain } from '../../../shared/explain.ts';
import { isModelCall } from '../../../shared/model-calls.ts';
import type { Output } from '../../client/operations.ts';
import { Badge, type Tone } from '../../ui/badge.tsx';
import { Notice } from '../../ui/notice.tsx';
import { findingOn } from './guard-finding.tsx';
import { purchaseTitle } from './names.ts';

export type Attempt = Output<'get_session'>['attempts'][number];

const MODEL_OUTCOMES: Record<string, { tone: Tone; name: string }> = {
  MODEL_SETTLED: { tone: 'good', name: 'Billed' },
  MODEL_UNCONFIRMED: { tone: 'warning', name: 'Unconfirmed' },
  MODEL_OVER_HOLD: { tone: 'bad', name: 'Over its hold' },
};

export function outcomeOf({ status, delivered, code, amount, refund }: Attempt): {
  tone: Tone;
  name: string;
} {
  switch (status) {
    case 'SETTLED':
      if (refund) return { tone: 'neutral', name: refund.amount === amount ? 'Refunded' : 'Partly refunded' };
      if (MODEL_OUTCOMES[code]) return MODEL_OUTCOMES[code];
      if (code === 'BOOKED_AS_SPENT') return { tone: 'neutral', name: 'Booked' };
      return delivered ? { tone: 'good', name: 'Paid' } : { tone: 'bad', name: 'Not delivered' };
    case 'RESERVED':
      return { tone: 'warning', name: 'Waiting' };
    case 'AUTHORIZING':
      return code === 'PAYMENT_NOT_FINAL' && delivered
        ? { tone: 'good', name: 'Finalizing' }
        : { tone: 'warning', name: 'Held' };
    case 'RELEASED':
      if (code === 'FREE') return { tone: 'good', name: 'Free' };
      return code === 'PRICE_CHANGED'
        ? { tone: 'bad', name: 'Refused' }
        : { tone: 'neutral', name: 'Not paid' };
    case 'DENIED':
      return { tone: 'bad', name: 'Refused' };
  }
}

/** An HTTP request is not stored, so only its agent can send it again. */
export const canAskAgain = ({ status, delivered, receipt, is_request, refund }: Attempt) =>
  status === 'SETTLED' && !delivered && receipt !== null && !is_request && !refund;

export function OutcomeBadge({ attempt }: { attempt: Attempt }) {
  const { tone, name } = outcomeOf(attempt);
  return <Badge tone={tone}>{name}</Badge>;
}

const ADVICE_TO_AGENT = / [^.]*ask the operator to raise it\./;

/** A stored reason is worded for an agent. This gives it in a window's words. */
export const forOperator = (reason: string) =>
  explain(reason.replace(ADVICE_TO_AGENT, '')).words.replace("The operator's guard", 'Your guard');

export function reasonFor(attempt: Attempt): string {
  const { reason, code, status, simulation } = attempt;
  if (attempt.refund)
    return `The seller sent ${formatUsdc(attempt.refund.amount)} USDC back. It still counts against the caps.`;
  const finding = findingOn(attempt);
  if (finding) return finding.sentence;
  // The stored reason is worded for the agent, not the operator.
  if (code === 'APPROVAL_PENDING') return 'It waits for your approval, under Needs you.';
  if (code === 'MODEL_NOT_PRICED') return 'Its model had no price.';
  if (reason !== null) return forOperator(reason);
  if (status === 'RESERVED' && attempt.is_request)
    return 'You approved it. It is paid when its agent asks again.';
  if (status !== 'SETTLED')
    return isModelCall(attempt) ? 'The call is under way.' : 'The payment is under way.';
  return simulation
    ? 'Delivered. The payment was simulated.'
    : 'Delivered. The payment is confirmed on the chain.';
}

/** Shows the outcome of a purchase that the operator has just acted on. */
export function OutcomeNotice({ attempt }: { attempt: Attempt }) {
  const { tone, name } = outcomeOf(attempt);

  return (
    <Notice tone={tone} title={`${name}: ${purchaseTitle(attempt)}`}>
      {reasonFor(attempt)} <a href={`#sessions/${attempt.session_id}`}>See its session</a>
    </Notice>
  );
}
