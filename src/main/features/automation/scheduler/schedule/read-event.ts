// Event schedules: "when lead/2 grows by 10", "when this count grows by 10" with a sensor beside it.
import { parseUsdc } from '../../../../../shared/amount.ts';
import { networkName } from '../../../../../shared/networks.ts';
import { type Sensor, DEFAULT_POLL_SECONDS, type Watch } from './condition.ts';
import { everyText, readDuration, withDigits } from './durations.ts';
import { invalidSchedule } from './timing.ts';

const OPENING = /^(?:when|whenever|every time|each time) /i;
const POLLING = /,? (?:(?:check|poll)(?:ed|ing)? )?every (.+)$/i;
const AMOUNT = String.raw`(\d{1,15}(?:\.\d{1,6})?(?: usdc)?)`;

const TESTS: [Watch['test'], string][] = [
  ['grows_by', '(?:grows|increases|rises|goes up|has grown) by(?: at least)?'],
  ['falls_by', '(?:falls|drops|decreases|shrinks|goes down) by(?: at least)?'],
  ['reaches', '(?:reaches|hits|is at least|>=)'],
  ['exceeds', '(?:exceeds|passes|(?:goes|rises|is) (?:above|over)|is (?:more|greater) than|>)'],
  ['falls_to', '(?:(?:falls|drops) to|is at most|<=)'],
  ['falls_below', '(?:(?:falls|drops|goes|is) (?:below|under)|is less than|<)'],
];

const FORM =
  'Write "when lead/2 grows by 10" to count facts, or "when this count grows by 10" with a sensor, such as ' +
  '{"tool": "get_budget", "args": {"session_id": "..."}, "path": "budget.settled"}. ' +
  'It may also fall by, reach, exceed, fall to or fall below a number, or change.';

export interface EventSchedule {
  watch: Watch;
  understood: string;
  /** What the sensor reads and how often, in words. */
  sensing: string;
}

/** Null unless the text is about an event. `predicates` are the agent's, as "lead/2", for a name with no arity. */
export async function readEvent(
  written: string,
  given: Sensor | undefined,
  predicates: () => Promise<string[]>,
): Promise<EventSchedule | null> {
  const text = withDigits(written.trim().replace(/\s+/g, ' ').replace(/\.$/, ''));
  if (!OPENING.test(text)) return null;
  const [, polling] = POLLING.exec(text) ?? [];
  const condition = readCondition(text.replace(OPENING, '').replace(POLLING, ''));
  if (!condition) throw invalidSchedule(`The event ${JSON.stringify(written)} was not understood. ${FORM}`);

  const { subject, test, amountText } = condition;
  const named = await sensorNamed(subject, given ? async () => [] : predicates);
  if (given && (named || !/^[a-z' -]+$/i.test(subject) || /\b(and|or|if|unless|not|when)\b/i.test(subject)))
    throw invalidSchedule(
      'With a sensor, the schedule only says how its number must move: "when this count grows by 10".',
    );
  const source = given ?? named;
  if (!source) throw invalidSchedule(`It is not clear what ${JSON.stringify(subject)} counts. ${FORM}`);

  const isUsdc = /usdc$/i.test(amountText);
  if (named?.wallet_balance && !isUsdc && test !== 'changes')
    throw invalidSchedule(`"${amountText}" is ambiguous for a balance. Write "${amountText} USDC".`);
  if (source.facts && !/^\d+$/.test(amountText)) throw invalidSchedule('A count of facts is a whole number.');
  const amount = Number(isUsdc ? parseUsdc(amountText) : amountText);
  if (amount === 0 && test.endsWith('_by')) throw invalidSchedule('It must move by more than 0.');

  const every_seconds = pollSeconds(polling, source);
  const what = subjectText(source);
  const understood = `when ${what} ${test.replace('_', ' ')}${test === 'changes' ? '' : ` ${amount}`}`;
  const sensing = `${everyText(every_seconds * 1000)}, read ${what}`;
  return { watch: { sensor: { ...source, every_seconds }, test, amount }, understood, sensing };
}

function readCondition(text: string): { subject: string; test: Watch['test']; amountText: string } | null {
  const [, count, things] =
    /^(?:there are |I (?:get|have) )?(\d{1,15}) (?:new|more) (.+?)(?: (?:arrive|appear|come in|are added))?$/i.exec(
      text,
    ) ?? [];
  if (count && things) return { subject: things, test: 'grows_by', amountText: count };
  const [, changing] = /^(.+) changes$/i.exec(text) ?? [];
  if (changing) return { subject: changing, test: 'changes', amountText: '0' };
  for (const [test, words] of TESTS) {
    const [, subject, amountText] = new RegExp(`^(.+?) ${words} ${AMOUNT}$`, 'i').exec(text) ?? [];
    if (subject && amountText) return { subject, test, amountText };
  }
  return null;
}

async function sensorNamed(
  subject: string,
  predicates: () => Promise<string[]>,
): Promise<Sensor | undefined> {
  const name = subject.replace(/^(the )?((number|count) of )?/i, '').replace(/( facts?)?( count)?$/i, '');
  if (/^[a-z]\w{0,63}\/\d\d?$/.test(name)) return { facts: name };

  const [, before, after] =
    /^(?:(\w+) )?(?:wallet(?:'s)? )?balance(?: on (\w+))?$/.exec(name.toLowerCase()) ?? [];
  const network = networkName.safeParse(after ?? before).data;
  if (network && (!after || !before || before === 'wallet')) return { wallet_balance: network };

  const [facts, other] = (await predicates()).filter((predicate) =>
    [name, name.replace(/s$/, '')].includes(predicate.split('/')[0] ?? ''),
  );
  if (other)
    throw invalidSchedule(`"${name}" is ambiguous: it could be ${facts} or ${other}. Write one of them.`);
  return facts === undefined ? undefined : { facts };
}

function pollSeconds(polling: string | undefined, { every_seconds }: Sensor): number {
  if (polling === undefined) return every_seconds ?? DEFAULT_POLL_SECONDS;
  const seconds = (readDuration(polling.toLowerCase()) ?? NaN) / 1000;
  if (Number.isInteger(seconds) && seconds <= 86_400 && seconds === (every_seconds ?? seconds))
    return seconds;
  throw invalidSchedule(
    'Say once how often to check, in whole seconds up to a day: "checking every 5 minutes".',
  );
}

function subjectText({ tool, path, facts, wallet_balance }: Sensor): string {
  if (facts) return `the count of ${facts} facts`;
  return wallet_balance ? `the ${wallet_balance} wallet's balance in atomic USDC` : `${path} of ${tool}`;
}
