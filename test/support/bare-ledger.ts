// A ledger with one sandbox policy, for what no operation reaches yet. Each test ends with an audit of it.
import { devNull } from 'node:os';
import { onTestFinished } from 'vitest';
import { createAuditor } from '../../src/main/core/audit/auditor.ts';
import { keyFromSeed } from '../../src/main/core/custody/key.ts';
import { sealWith } from '../../src/main/core/custody/seal.ts';
import { identityOf, keysOf } from '../../src/main/core/ledger/token-keys.ts';
import { createLedger } from '../../src/main/core/ledger/ledger.ts';
import { openScratchStore } from '../../src/main/core/ledger/sqlite/sqlite-store.ts';
import { PROJECTIONS } from '../../src/main/features/projections/projections.ts';

const key = keyFromSeed(new Uint8Array(32).fill(7));
export const SEAL = { address: key.address, sign: sealWith(key) };

export async function bareLedger() {
  const clock = { now: Date.parse('2027-03-01T00:00:00Z') };
  const now = () => clock.now;
  const store = openScratchStore(now, PROJECTIONS);
  const ledger = createLedger(store);
  const auditor = createAuditor({ ledger, dataDir: devNull, now, log() {} });
  onTestFinished(async () => {
    await auditor.verify();
    await auditor.close();
    await ledger.close();
  });
  await ledger.setPolicy({ network: 'sandbox', per_call_cap: 10_000n, session_cap: 100_000n });
  let count = 0;
  const tokens = new Map<string, string>();
  const tokenOf = (name: string) => tokens.get(name) ?? `token of ${name}`;

  async function start(agent_id: string): Promise<string> {
    const id = `session-${++count}`;
    await ledger.startSession({ id, agent_id, network: 'sandbox', task: '', runner: 'client', limits: {} });
    return id;
  }

  /** Holds this amount, and gives the purchase. With a permit, it asks for that permit's URL. */
  async function reserve(sessionId: string, amount: bigint, { permit, payTo = 'seller' }: any = {}) {
    const attemptId = `attempt-${++count}`;
    const intent = {
      attemptId,
      sessionId,
      serviceId: 'thing',
      fingerprint: attemptId,
      idempotencyKey: null,
      preview: '',
      permit,
    };
    const payment = { id: attemptId, payer: 'wallet' };
    const offer = { amount, payTo, listedAmount: amount, builtIn: !permit, order: new Uint8Array(), payment };
    return (await ledger.reserve({ intent, offer })).purchase;
  }

  return {
    store,
    ledger,
    clock,
    start,
    reserve,
    /** With a parent, it is a child that may spend all that its parent may. */
    async add(this: void, name: string, { parent, grant, ...more }: any = {}) {
      if (!parent)
        return ledger.addAgent({
          name,
          kind: 'external',
          ...identityOf(tokenOf(name)),
          grant: { ...grant, ...more },
        });
      const amount = more.budget ?? (await ledger.findAgent(parent))?.budget ?? 1_000_000_000n;
      const asked = {
        parent,
        keys: keysOf(tokenOf(parent)),
        label: name,
        amount,
        expires_at: null,
        salt: name,
      };
      const { child, token } = await ledger.delegate(asked);
      tokens.set(name, token);
      return child;
    },
    tokenOf,
    setPassphrase: () => ledger.bindSealKey({ seal_key: SEAL.address, reason: '' }, SEAL.sign),
    totalsOf: async (kind, name: string) =>
      (await ledger.accountState({ kind, network: 'sandbox', name })).totals,
  };
}
