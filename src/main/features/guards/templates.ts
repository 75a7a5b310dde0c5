// Ready-made guards. Parameters are written as quoted terms, so they cannot inject Prolog.
import { z } from 'zod';
import { amount, formatUsdc } from '../../../shared/amount.ts';
import { invalid } from '../../../shared/errors.ts';
import { boundedInteger, boundedText, identifier } from '../../../shared/fields.ts';
import { counted } from '../../../shared/words.ts';
import { knownZone } from '../../../shared/time-zones.ts';
import { asShown } from '../../payments/families.ts';
import { describeIssues } from '../../platform/operations/issues.ts';
import { termText } from '../logic/language/write.ts';
import { isPayee } from './addresses.ts';
import { DAYS } from './vocabulary.ts';

export const lookBackMinutes = boundedInteger(1, 31 * 24 * 60);

const zoneError = 'must be a time zone, like UTC or Europe/Paris';
export const timeZone = z.string(zoneError).max(64, zoneError).refine(knownZone, zoneError);

interface Filled {
  description: string;
  rule: string;
  time_zone?: string;
  look_back_minutes?: number;
}

function template<Shape extends z.ZodRawShape>(
  title: string,
  shape: Shape,
  fill: (parameters: z.output<z.ZodObject<Shape>>) => Filled,
) {
  const parameters = z.strictObject(shape);
  return {
    title,
    parameters,
    fill(given: unknown): Filled {
      const parsed = z.object({ parameters }).safeParse({ parameters: given });
      if (!parsed.success) throw invalid(describeIssues(parsed.error));
      return fill(parameters.parse(given));
    },
  };
}

const clause = (verdict: string, reason: string, ...goals: string[]) =>
  `${verdict}(${termText(reason)}) :-\n  ${goals.join(',\n  ')}.\n`;

const orAny = (name: string | undefined) => (name === undefined ? '_' : termText(name));
const onlyAgent = identifier.optional().describe('Only this agent; every agent unless given');

const timeOfDay = z
  .string()
  .regex(/^([01]?\d|2[0-3]):[0-5]\d$/, 'must be a time of day, like 09:00 or 17:30');
const minutesOf = (time: string) => Number(time.slice(0, -3)) * 60 + Number(time.slice(-2));

export const TEMPLATES = {
  vendor_failures: template(
    'Stop using a failing seller',
    {
      more_than: boundedInteger(0, 1000).default(3).describe('How many failures are borne'),
      minutes: lookBackMinutes.default(10).describe('In how long'),
    },
    ({ more_than, minutes }) => {
      const description = `More than ${counted(more_than, 'failure')} from this vendor in ${counted(minutes, 'minute')}`;
      const rule = clause(
        'deny',
        description,
        'proposed(_, _, _, _, Payee, _, Now)',
        `Since is Now - ${minutes} * 60000`,
        'aggregate_all(count, (failure(_, _, _, _, Payee, _, Time), Time > Since), Failures)',
        `Failures > ${more_than}`,
      );
      return { description, rule, look_back_minutes: minutes };
    },
  ),

  approval_above: template(
    'Ask me above an amount',
    {
      amount: amount.describe('A dearer purchase waits for approval'),
      agent_id: onlyAgent,
      service_id: identifier.optional().describe('Only this service; every service unless given'),
    },
    ({ amount: most, agent_id, service_id }) => {
      const limits = [agent_id && ` by ${agent_id}`, service_id && ` of ${service_id}`].join('');
      const description = `A purchase${limits} above ${formatUsdc(most)} USDC`;
      const proposed = `proposed(${orAny(agent_id)}, _, _, ${orAny(service_id)}, _, Amount, _)`;
      return { description, rule: clause('require_approval', description, proposed, `Amount > ${most}`) };
    },
  ),

  office_hours: template(
    'Buy only in office hours',
    {
      from: timeOfDay.default('09:00').describe('When they begin'),
      until: timeOfDay.default('17:00').describe('When they end, which may be after midnight'),
      days: z
        .array(z.enum(DAYS))
        .min(1)
        .max(7)
        .default(DAYS.slice(0, 5))
        .describe('The days on which they begin'),
      time_zone: timeZone.describe('Such as Europe/Paris'),
      otherwise: z.enum(['deny', 'require_approval']).default('deny').describe('What happens outside them'),
    },
    ({ from, until, days, time_zone, otherwise }) => {
      const description = `Outside ${from} to ${until} (${time_zone}) on ${days.join(', ')}`;
      const [start, end] = [minutesOf(from), minutesOf(until)];
      const open = (on: readonly string[], first: number, last: number) =>
        `office_open :-\n  local_time(Day, Hour, Minute),\n  member(Day, ${termText([...on])}),\n` +
        `  Minutes is Hour * 60 + Minute,\n  Minutes >= ${first},\n  Minutes < ${last}.\n`;
      const nextDays = DAYS.filter((_day, index) => days.includes(DAYS.at(index - 1) ?? 'sun'));
      const hours =
        start < end ? [open(days, start, end)] : [open(days, start, 24 * 60), open(nextDays, 0, end)];
      return {
        description,
        time_zone,
        rule: [clause(otherwise, description, '\\+ office_open'), ...hours].join('\n'),
      };
    },
  ),

  blocked_payee: template(
    'Never pay an address',
    {
      payee: boundedText(100)
        .trim()
        .refine(isPayee, 'must be a Solana or EVM address, as a purchase shows it')
        .describe('The address, as a purchase shows it in pay_to'),
    },
    ({ payee }) => ({
      description: `Never pay ${asShown(payee)}`,
      rule: clause(
        'deny',
        'This payee is blocked',
        `proposed(_, _, _, _, ${termText(asShown(payee))}, _, _)`,
      ),
    }),
  ),

  first_purchase: template('Ask me before the first payment to a payee', {}, () => {
    const description = 'The first purchase from this payee';
    const goals = ['proposed(_, _, _, _, Payee, _, _)', '\\+ first_payment(_, _, Payee, _)'];
    return { description, rule: clause('require_approval', description, ...goals) };
  }),

  purchases_per_hour: template(
    'Limit how often an agent buys',
    { at_most: boundedInteger(1, 5000).describe('Purchases by one agent in any hour'), agent_id: onlyAgent },
    ({ at_most, agent_id }) => {
      const description = `At most ${counted(at_most, 'purchase')} an hour by ${agent_id ?? 'each agent'}`;
      const rule = clause(
        'deny',
        description,
        'proposed(Agent, _, _, _, _, _, Now)',
        ...(agent_id === undefined ? [] : [`Agent = ${termText(agent_id)}`]),
        'Since is Now - 60 * 60000',
        'aggregate_all(count, (purchase(_, Agent, _, _, _, _, Time), Time > Since), Purchases)',
        `Purchases >= ${at_most}`,
      );
      return { description, rule, look_back_minutes: 60 };
    },
  ),
};

export const templateName = z.object(TEMPLATES).keyof();
