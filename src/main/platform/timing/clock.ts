import { setTimeout as sleep } from 'node:timers/promises';

/** All waiting and ageing goes through this, so that a simulation needs no real time. */
export interface Clock {
  /** In milliseconds. It may jump either way. */
  now(): number;
  sleep(ms: number): Promise<void>;
}

export const systemClock: Clock = { now: () => Date.now(), sleep: (ms) => sleep(ms) };
