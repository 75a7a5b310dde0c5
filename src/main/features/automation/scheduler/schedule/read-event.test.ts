import { expect, test } from 'vitest';
import { testReading } from './condition.ts';
import { readEvent } from './read-event.ts';

const predicates = async () => ['lead/2', 'order/1', 'order/3'];
const sensor = { tool: 'get_budget', path: 'budget.settled' };

test.each([
  ['when newLead/1 grows by ten', undefined, 'when the count of newLead/1 facts grows by 10'],
  ['When the number of leads reaches 50', undefined, 'when the count of lead/2 facts reaches 50'],
  [
    'whenever 10 new leads arrive, checking every 5 minutes',
    undefined,
    'when the count of lead/2 facts grows by 10',
  ],
  [
    'when the local wallet balance drops below 1.5 USDC',
    undefined,
    "when the local wallet's balance in atomic USDC falls below 1500000",
  ],
  ['when this count grows by 10', sensor, 'when budget.settled of get_budget grows by 10'],
  ['when it changes', sensor, 'when budget.settled of get_budget changes'],
])('%s', (text, given, understood) =>
  expect(readEvent(text, given, predicates)).resolves.toMatchObject({ understood }),
);

test.each([
  ['when this count grows by 10', undefined, 'not clear what'],
  ['when it rains', undefined, 'not understood'],
  ['when orders grows by 1', undefined, 'order/1 or order/3'],
  ['when the local balance drops below 5', undefined, '5 USDC'],
  ['when lead/2 grows by 0', undefined, 'more than 0'],
  ['when lead/2 grows by 10%', undefined, 'not understood'],
  ['when lead/2 grows by 1 every Monday', undefined, 'how often'],
  ['when lead/2 grows by 1', sensor, 'With a sensor'],
  ['when it is Monday and the count grows by 1', sensor, 'With a sensor'],
])('refuses %s', (text, given, cause) => expect(readEvent(text, given, predicates)).rejects.toThrow(cause));

test.each([
  ['grows_by', 10, [0, 9, 10, 19, 45, 2, 12], [10, 45, 12]],
  ['falls_by', 5, [10, 12, 7, 3], [7]],
  ['reaches', 5, [6, 7, 4, 5, 9], [5]],
  ['falls_below', 5, [6, 5, 4, 3], [4]],
  ['changes', 0, [1, 1, 2, 2, 1], [2, 1]],
])('%s %d', (kind, amount, [first, ...readings], firing) => {
  let baseline = first;
  const fired = readings.filter((value) => {
    const verdict = testReading({ sensor, test: kind, amount }, baseline, value);
    baseline = verdict.baseline;
    return verdict.fires;
  });
  expect(fired).toEqual(firing);
});
