import { createChance } from '../support/chance.ts';
import type { ChainName } from './chain.ts';
import { type Counted, type Fault, FAULTS, type Tally } from './events.ts';
import { createTime } from './time.ts';

export type World = ReturnType<typeof createWorld>;

/** What every part of one run shares: time, chance, the trace and the first broken rule. */
export function createWorld(seed: number, tally: Tally) {
  const time = createTime();
  const trace: string[] = [];

  const { random, between, pick } = createChance(`seed ${seed}`);

  // With every fault on at once, purchases would seldom get far enough to meet the later ones.
  const share = 0.2 + 0.6 * random();
  const switchedOn = new Set(Object.keys(FAULTS).filter(() => random() < share));

  const forced = new Set<Fault>();
  const counted = new Set<Counted>();

  const world = {
    /** On devnet there is a passphrase, and decisions are checked against the auditor's replay. */
    network: pick(['local', 'devnet'] as const),
    chains: pick<ChainName[]>([['solana'], ['base'], ['solana', 'base'], ['solana', 'base']]),
    time,
    trace,
    random,
    between,
    pick,
    /** Called when the run is over. */
    closers: [] as (() => void)[],
    failure: null as { rule: string; detail: string } | null,

    log: (line: string) => {
      if (!world.failure) trace.push(`${(time.elapsed() / 1000).toFixed(3).padStart(9)}  ${line}`);
    },
    count: (name: Counted, detail = '') => {
      counted.add(name);
      tally.set(name, (tally.get(name) ?? 0) + 1);
      world.log(`${name}  ${detail}`);
    },
    hasMet: (name: Counted) => counted.has(name),

    /** Decides a fault without counting it, for one that may meet nobody. */
    draws: (fault: Fault) => forced.delete(fault) || (switchedOn.has(fault) && random() < FAULTS[fault]),
    /** Makes it strike at its next opportunity. */
    force: (fault: Fault) => void forced.add(fault),
    strikes: (fault: Fault, detail = '') => {
      if (!world.draws(fault)) return false;
      world.count(fault, detail);
      return true;
    },
    isSwitchedOn: (fault: Fault) => switchedOn.has(fault),
    switchOff: (fault: Fault) => void switchedOn.delete(fault),
    stopFaults: () => [switchedOn, forced].forEach((faults) => faults.clear()),

    /** Recorded and not thrown, since the product would catch it. */
    require: (holds: boolean, rule: string, detail: () => string) => {
      if (holds || world.failure) return;
      world.log(`BROKEN: ${rule}`);
      world.failure = { rule, detail: detail() };
    },
  };
  return world;
}
