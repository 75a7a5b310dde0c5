import { expect, onTestFinished, test, vi } from 'vitest';
import { coalesce } from './coalesce.ts';

test('a burst runs the action at its start and once after its end', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const action = vi.fn();
  const request = coalesce(action, 100);

  for (let call = 0; call < 500; call++) request();
  expect(action).toHaveBeenCalledTimes(1);
  vi.advanceTimersByTime(1000);
  expect(action).toHaveBeenCalledTimes(2);
  request();
  vi.advanceTimersByTime(1000);
  expect(action).toHaveBeenCalledTimes(3);
});
