// Deliberate bugs, which show that the model can fail. Each wraps a real part; the product knows of none.
import { ONLY_ROW } from '../../src/main/core/ledger/keys.ts';
import type { Rpc } from '../../src/main/payments/solana/rpc.ts';
import type { RowSource } from '../../src/main/core/ledger/rules/draft.ts';
import type { Ruling } from '../../src/main/core/ledger/ruling.ts';
import type { ReplacedLedger } from '../../src/main/core/restore/replaced-ledger.ts';
import type { Rail } from '../../src/main/core/gate/rail.ts';
import type { Key } from '../../src/main/core/custody/key.ts';
import type { Rpc as BaseRpc } from '../../src/main/payments/evm/rpc.ts';
import type { HttpReply } from '../../src/main/platform/http/client.ts';
import { decode, encode } from './sellers.ts';

const NOTHING_TAKEN = `0x${'0'.repeat(64)}`;

export interface Plant {
  rail?: (rail: Rail, keyOn: (chain: string) => Key, base: BaseRpc) => Partial<Rail>;
  reply?: (reply: HttpReply) => HttpReply;
  rows?: (source: RowSource) => RowSource;
  ruling?: (ruling: Ruling) => Ruling;
  /** Solana's node as the outflow watch sees it. */
  watchedNode?: (rpc: Rpc) => Rpc;
  replacedJournal?: (journal: ReplacedLedger['journal']) => ReplacedLedger['journal'];
}

export const PLANTS = {
  /** Frees a hold a little before the chain would. */
  'early-release': {
    rail: (rail) => ({
      resolve: async (payments) =>
        (await rail.resolve(payments)).map((verdict) =>
          verdict.state === 'open' && (verdict.msLeft ?? Infinity) < 40_000
            ? { state: 'released', code: 'PAYMENT_EXPIRED', reason: 'It has surely expired.' }
            : verdict,
        ),
    }),
  },

  /** Takes a transaction that reverted on Base for the end of its payment, as a failed one is on Solana. */
  'reverted-release': {
    rail: (rail, _keyOn, base) => ({
      async confirm(payment, answer) {
        const id: any = payment.chain === 'base' && answer.claimedReceipt;
        const receipt = id && (await base.getReceipt(id).catch(() => null));
        return receipt?.status === 0
          ? { state: 'released', code: 'PAYMENT_FAILED', reason: 'It reverted.' }
          : rail.confirm(payment, answer);
      },
    }),
  },

  /** Believes an `upto` receipt that says that nothing was taken. */
  'zero-release': {
    reply(reply) {
      const header = reply.headers['payment-response'];
      if (!header || decode(header).amount !== '0') return reply;
      const receipt = encode({ ...decode(header), transaction: NOTHING_TAKEN });
      return { ...reply, headers: { ...reply.headers, 'payment-response': receipt } };
    },
    rail: (rail) => ({
      confirm: async (payment, answer) =>
        answer.claimedReceipt === NOTHING_TAKEN
          ? { state: 'released', code: 'PAYMENT_EXPIRED', reason: 'It took nothing.' }
          : rail.confirm(payment, answer),
    }),
  },

  /** Takes a 402 for proof that the payment failed, and signs another. */
  'second-signature': {
    rail: (rail, keyOn) => ({
      async send(order, payment, signature) {
        const answer = await rail.send(order, payment, signature);
        const another = answer.problem?.includes('402') && (await rail.prepare(order).catch(() => null));
        return another ? rail.send(order, another, rail.sign(another, keyOn(another.chain!))) : answer;
      },
    }),
  },

  /** Settles on the seller's word. */
  'trusted-receipt': {
    rail: (rail) => ({
      confirm: async (payment, answer) =>
        answer.claimedReceipt
          ? { state: 'settled', receipt: answer.claimedReceipt }
          : rail.confirm(payment, answer),
    }),
  },

  /** Never gives up on a payment. */
  'endless-hold': {
    rail: (rail) => ({
      resolve: async (payments) =>
        (await rail.resolve(payments)).map((verdict) =>
          verdict.state === 'released'
            ? { state: 'open', code: 'PAYMENT_UNCERTAIN', reason: 'Who knows.', msLeft: null }
            : verdict,
        ),
    }),
  },

  'forgotten-minute': { rows: forgetting('minute') },
  'forgotten-day': { rows: forgetting('day') },

  /** Forgets whose child an agent is. */
  'orphaned-child': {
    rows: (source) => ({
      ...source,
      load(table, key) {
        const row = source.load(table, key);
        return row && table === 'agents' ? { ...row, parent: null } : row;
      },
    }),
  },

  /** A restore does not carry revocations forward. */
  'forgotten-revocation': {
    replacedJournal: (journal) => ({
      ...journal,
      entries: async (...query) =>
        (await journal.entries(...query)).filter(({ kind }) => kind !== 'AGENT_REVOKED'),
    }),
  },

  /** Writes memos that owe nothing to the idempotency key. */
  'unkeyed-memo': { rail: (rail) => ({ prepare: (order) => rail.prepare({ ...order, memo: null }) }) },

  /** Pays straight after a restore, while a forgotten payment can still land. */
  'hasty-restore': {
    rows: (source) => ({
      ...source,
      load(table, key) {
        const row = source.load(table, key);
        if (!row || table !== 'wallet_checks') return row;
        return {
          ...row,
          restored_at: source.load('settings', ONLY_ROW)?.restored_at ?? null,
          wait_until: null,
        };
      },
    }),
  },

  /** Takes a ruling although another purchase got in ahead. */
  'stale-ruling': { ruling: (ruling) => ({ ...ruling, counted: [] }) },

  /** Sees no change of balance in a transaction that the ledger does not know. */
  'missed-theft': { watchedNode: (rpc) => ({ ...blinded(rpc), background: blinded(rpc.background) }) },
} satisfies Record<string, Plant>;

/** Loses one rolling window whenever totals are read. */
function forgetting(window: 'minute' | 'day') {
  return (source: RowSource): RowSource => ({
    ...source,
    load(table, key) {
      const row = source.load(table, key);
      return row && table === 'totals' ? { ...row, [window]: [] } : row;
    },
  });
}

function blinded(rpc: Rpc): Rpc {
  return {
    ...rpc,
    async getTransaction(id, commitment) {
      const found = await rpc.getTransaction(id, commitment);
      return found && { ...found, meta: { ...found.meta, postTokenBalances: found.meta.preTokenBalances } };
    },
  };
}
