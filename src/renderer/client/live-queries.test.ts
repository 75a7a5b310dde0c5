import { QueryObserver } from '@tanstack/react-query';
import { expect, onTestFinished, test, vi } from 'vitest';
import { liveQueryClient } from './live-queries.ts';

test('changes during a slow query cause one more fetch, after it', async () => {
  let changed = () => {};
  const client = liveQueryClient((listener) => (changed = listener));
  const answers: ((value: string) => void)[] = [];
  const observer = new QueryObserver(client, {
    queryKey: ['slow'],
    queryFn: () => new Promise((resolve) => answers.push(resolve)),
  });
  onTestFinished(observer.subscribe(() => {}));

  for (let change = 0; change < 50; change++) changed();
  expect(answers).toHaveLength(1);
  answers[0]!('before');
  await vi.waitFor(() => expect(answers).toHaveLength(2));
  answers[1]!('after');
  await vi.waitFor(() =>
    expect(observer.getCurrentResult()).toMatchObject({ data: 'after', isFetching: false }),
  );
  expect(answers).toHaveLength(2);
});

test('a resting query is read once for a burst of changes, after its rest', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  let change = () => {};
  const client = liveQueryClient((listener) => (change = listener));
  const queryFn = vi.fn(async () => 'balance');
  onTestFinished(
    new QueryObserver(client, { queryKey: ['wallet'], queryFn, meta: { throttleMs: 3000 } }).subscribe(
      () => {},
    ),
  );

  for (let burst = 0; burst < 10; burst++) {
    await vi.advanceTimersByTimeAsync(200);
    change();
  }
  expect(queryFn).toHaveBeenCalledTimes(1);
  await vi.advanceTimersByTimeAsync(10_000);
  expect(queryFn).toHaveBeenCalledTimes(2);
});
