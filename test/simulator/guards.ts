// The product's protocol for rulings, around a judge that knows one guard. Prolog runs in real time, and so cannot.
import type { Ledger } from '../../src/main/core/ledger/ledger.ts';
import { createGuards } from '../../src/main/features/guards/guards.ts';
import type { TrustedRead } from '../../src/main/core/gate/catalogue.ts';
import type { UnderGuards } from '../../src/main/core/gate/gate.ts';
import { createShares } from '../../src/main/platform/operations/shares.ts';
import type { World } from './world.ts';

/** Its rule is just the number. */
export const guardOfHolds = (most: number) => ({
  name: 'few-holds',
  description: `At most ${most} holds`,
  rule: `${most}`,
  time_zone: 'UTC',
  look_back_minutes: null,
});

export function guardsOn(world: World, ledger: Ledger, trusted: TrustedRead): UnderGuards {
  const logic: any = {
    dependencies: () => new Set(['hold/7']),
    async query({ sources: [{ rules }, , { facts: holds }] }) {
      await world.time.sleep(world.between(1, 800));
      return { answers: holds.length < Number(rules) ? [] : [{ bindings: { Verdict: 'deny' } }] };
    },
  };
  const ledgerFacts: any = {
    async catchUp() {
      const holds = (await ledger.lists.holds()).map(({ id }) => ({ key: id }));
      return { factIndex: { within: () => [{ all: () => holds }] } };
    },
  };
  const log = (failure: string) => world.require(false, 'nothing fails unexpectedly', () => failure);
  const { now } = world.time;
  const shares = createShares({ revokedAmong: ledger.revokedAmong, now, onChange() {} });
  const underGuards = createGuards({ logic, ledgerFacts, trusted, shares, now, log });

  return (commit) => {
    let commits = 0;
    return underGuards((ruling) => {
      // The first commit has no ruling.
      if (++commits > 2) world.count('guard: rules again');
      return commit(ruling);
    });
  };
}
