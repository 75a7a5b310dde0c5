// Spend over time. Sums are kept in memory by span of the journal, so a redraw reads only what is new.
import { setImmediate as pause } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Network } from '../../../../shared/networks.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import { HOUR_MS, type HourlySpend } from '../../../core/ledger/store.ts';
import { firstSince, headOf, STEP } from './scan.ts';

interface Series {
  /** An agent or a payee. Null for all the smaller ones together. */
  key: string | null;
  services: Set<string>;
  total: bigint;
  /** By hours since the period began. */
  hours: Map<number, bigint>;
}

/** The sums of each span, by its first entry. They hold while its end and its open holds are those of `version`. */
type SpanCache = Map<number, { version: string; sums: HourlySpend[] }>;

/** Each network has its own, and so has each time zone that is not a whole number of hours from UTC. */
const MOST_CACHES = 8;

export type SpendingSince = ReturnType<typeof createSpending>;

export function createSpending(ledger: Ledger) {
  const caches = new LRUCache<string, SpanCache>({ max: MOST_CACHES, memoMethod: () => new Map() });

  return async function spendingSince(network: Network, since: number): Promise<HourlySpend[]> {
    const offsetMs = since % HOUR_MS;
    const cache = caches.memo(`${network} ${offsetMs}`);
    const head = await headOf(ledger);
    // Only a hold can change an old span, by ending. They are read before the sums, so none ends unnoticed.
    const holds = (await ledger.lists.holds()).map(({ seq }) => seq);
    const first = await firstSince(ledger, since, head);

    const spans: HourlySpend[][] = [];
    for (let start = first - (first % STEP); start <= head; start += STEP) {
      const [after, before] = [start - 1, Math.min(start + STEP, head + 1)];
      const version = `${before} ${holds.filter((seq) => seq > after && seq < before).join()}`;
      let cached = cache.get(start);
      if (cached?.version !== version) {
        cached = { version, sums: await ledger.lists.spending(network, offsetMs, { after, before }) };
        cache.set(start, cached);
        await pause();
      }
      spans.push(cached.sums);
    }
    return spans.flat().filter(({ at }) => at >= since);
  };
}

/** The biggest first. If there are more than `most`, the last stands for all the rest. */
export function seriesOf(sums: HourlySpend[], by: 'agent_id' | 'pay_to', since: number, most: number) {
  const totals = new Map<string, bigint>();
  for (const sum of sums) totals.set(sum[by], (totals.get(sum[by]) ?? 0n) + sum.amount);
  const ranked = [...totals].toSorted(([, one], [, other]) => Number(other - one)).map(([key]) => key);
  const named = ranked.length > most ? ranked.slice(0, most - 1) : ranked;

  const blank = (key: string | null): Series => ({ key, services: new Set(), total: 0n, hours: new Map() });
  const series = new Map(named.map((key) => [key, blank(key)]));
  const rest = blank(null);
  for (const sum of sums) {
    const one = series.get(sum[by]) ?? rest;
    const hour = (sum.at - since) / HOUR_MS;
    one.services.add(sum.service_id);
    one.total += sum.amount;
    one.hours.set(hour, (one.hours.get(hour) ?? 0n) + sum.amount);
  }
  return [...series.values(), ...(rest.hours.size > 0 ? [rest] : [])];
}
