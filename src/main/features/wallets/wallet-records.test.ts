import { expect, test } from 'vitest';
import { walletRecords } from './wallet-records.ts';

test("a chain is shown only its own payments, and no model call's", async () => {
  const payments = [
    { id: 'model', payer: 'process' },
    { id: 'base', payer: 'wallet', chain: 'base', scheme: 'exact' },
    { id: 'solana', payer: 'wallet', chain: 'solana', scheme: 'exact', message: 'm' },
    { id: 'format 1', payer: 'wallet', message: 'm' },
  ];
  const entries = payments.map((payment, seq) => ({
    seq,
    kind: 'AUTHORIZING',
    data: JSON.stringify({ attempt_id: 'a', payment }),
  }));
  const ledger: any = { lists: { entries: async () => entries }, unplacedMemos: async () => ['lost'] };

  async function shownTo(chain: string) {
    const shown: string[] = [];
    const records = walletRecords(ledger, { network: 'devnet', chain, wallet: 'wallet' });
    await records.forgottenMemos(['lost'], ({ id }) => (shown.push(id), null));
    return shown;
  }
  expect([await shownTo('solana'), await shownTo('base')]).toEqual([['solana', 'format 1'], ['base']]);
});
