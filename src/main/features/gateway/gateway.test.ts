import { expect, onTestFinished, test, vi } from 'vitest';
import { createGateway } from './gateway.ts';

test('a ledger that cannot be read is logged once for each outage, and not at every poll', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [projectionStates, log] = [vi.fn(), vi.fn()];
  const gateway = createGateway({
    ledger: { projectionStates },
    feed: { subscribe: () => () => {} },
    database: { tables: () => ({ selectFrom: () => ({ select() {} }) }) },
    isDaemon: true,
    log,
  } as any);

  for (const outages of [1, 2]) {
    projectionStates.mockRejectedValue(new Error('The database is away.'));
    await vi.advanceTimersByTimeAsync(60_000);
    expect(log).toHaveBeenCalledTimes(outages);
    projectionStates.mockResolvedValue({ states: { upstreams: [] } });
    await vi.advanceTimersByTimeAsync(10_000);
  }
  await gateway.close();
});
