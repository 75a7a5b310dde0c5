import { z } from 'zod';
import { amount, formatUsdc } from '../../../shared/amount.ts';
import { identifier, instant } from '../../../shared/fields.ts';
import { type BindingCap, bindingCap } from '../../../shared/grant.ts';
import { networkName } from '../../../shared/networks.ts';
import { limitName } from '../../../shared/reply.ts';
import { agentKind, grantSchema } from '../../core/ledger/records.ts';

export const grantFields = {
  ...grantSchema.omit({ overrides_policy: true }).shape,
  services: z
    .array(identifier)
    .max(1000)
    .nullable()
    .describe('The only services that it may buy; null for all'),
  expires_at: instant.nullable().describe('When its token stops working; null for never'),
};

export const spendingView = z
  .array(
    z.object({
      network: networkName,
      settled: amount,
      held: amount,
      purchases: z.int(),
      model_settled: amount.describe('The part of `settled` that went on model calls'),
      model_calls: z.int(),
      spendable: amount,
      limited_by: limitName,
    }),
  )
  .describe('On each of its networks, with its descendants');

/** A child's grant is shown as its ancestors leave it. */
export const agentView = z.object({
  name: z.string(),
  kind: agentKind,
  parent: z.string().nullable(),
  ...grantFields,
  created_at: instant,
  revoked_at: instant.nullable(),
  suspended_at: instant.nullable().describe('Since a restore, until the operator confirms it'),
  has_children: z.boolean().describe('For an agent with no parent: whether `root` finds any descendants'),
  spending: spendingView,
});

export const termsView = agentView.extend({
  binding_caps: z.array(bindingCap).describe("The policy's caps that would stop it before its own limits do"),
  raised_caps: z.array(bindingCap).describe('Those that raise_policy raised, for all agents'),
});

/** Says which caps bind or were raised, once for all the networks that have the same ones. */
export function capsMessage(name: string, caps: Record<'binding_caps' | 'raised_caps', BindingCap[]>) {
  const isRaised = caps.raised_caps.length > 0;
  const byNetwork = Map.groupBy([...caps.binding_caps, ...caps.raised_caps], ({ network }) => network);
  const words = ({ cap, amount: was, needed }: BindingCap) =>
    isRaised
      ? `${cap} from ${formatUsdc(was)} to ${formatUsdc(needed)} USDC`
      : `${cap} is ${formatUsdc(was)} USDC, where it needs ${formatUsdc(needed)}`;
  const alike = Map.groupBy(byNetwork, ([, list]) => list.map(words).join('; '));
  const places = [...alike].map(
    ([text, networks]) => `On ${networks.map(([one]) => one).join(' and ')}: ${text}.`,
  );
  if (places.length === 0) return undefined;
  return isRaised
    ? `The policy was raised, for every agent. ${places.join(' ')}`
    : `The policy would stop "${name}" before its own limits do. ${places.join(' ')} To raise these for every agent: governor agent set ${name} --raise-policy`;
}
