import type { Output } from '../../client/operations.ts';

export type Story = Output<'get_purchase_story'>;

/** What a purchase goes through, in order. */
const STAGES = ['Request', 'Quote', 'Caps', 'Guards', 'Approval', 'Signature', 'Receipt', 'Goods'] as const;
export type Stage = (typeof STAGES)[number];
export type Progress = 'passed' | 'stopped' | 'open' | 'unreached';

const QUOTE_CODES = [
  'UNKNOWN_SERVICE',
  'QUOTE_UNAVAILABLE',
  'INVALID_CHALLENGE',
  'PRICE_CHANGED',
  'MAX_AMOUNT_EXCEEDED',
];

export const stagesOf = ({ code }: Story): readonly Stage[] =>
  code === 'FREE' ? ['Request', 'Goods'] : STAGES;

/** The stage at which a purchase ended or now waits. Null once it is paid and delivered. */
function lastStage({ status, code, delivered, signing, was_held }: Story): Stage | null {
  if (code === 'FREE') return null;
  if (status === 'SETTLED') return code === 'BOOKED_AS_SPENT' ? 'Receipt' : delivered ? null : 'Goods';
  if (status === 'AUTHORIZING' || code === 'PAYMENT_FAILED' || code === 'PAYMENT_EXPIRED') return 'Receipt';
  if (signing) return 'Signature';
  if (QUOTE_CODES.includes(code)) return 'Quote';
  if (code.endsWith('_CAP_EXCEEDED') || code === 'BUDGET_EXCEEDED') return 'Caps';
  if (code === 'RULE_DENIED') return 'Guards';
  if (!was_held) return 'Request';
  return code === 'PAYMENT_PENDING' ? 'Signature' : 'Approval';
}

export function progressAt(stage: Stage, story: Story): Progress {
  const last = lastStage(story);
  if (last === null || STAGES.indexOf(stage) < STAGES.indexOf(last)) return 'passed';
  // An approved purchase is checked again, and may then stop at an earlier stage.
  if (stage === 'Approval' && story.approved) return 'passed';
  // A seller may deliver before the payment is confirmed.
  if (stage !== last) return stage === 'Goods' && story.delivered ? 'passed' : 'unreached';
  return story.status === 'RESERVED' || story.status === 'AUTHORIZING' ? 'open' : 'stopped';
}
