// The operator's own transactions follow a purchase's discipline: commit the message, then sign, and let the chain end it.
import { z } from 'zod';
import { amountText, positiveAmount } from '../../../shared/amount.ts';
import { GovernorError } from '../../../shared/errors.ts';
import { nextPage, pageFields, timeText } from '../../../shared/fields.ts';
import {
  chainNetworkName,
  explorerUrl,
  type PublicNetwork,
  publicNetworkName,
} from '../../../shared/networks.ts';
import { ok, type Reply } from '../../../shared/reply.ts';
import { refuseRecentTwin, requireSamePurpose, withdrawalKey } from '../../../shared/withdrawal.ts';
import type { Custody, OpenVault } from '../../core/custody/custody.ts';
import { passphrase } from '../../core/custody/fields.ts';
import type { Transfer as Plan } from '../../payments/solana/transfer.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { transferMemo } from '../../core/ledger/rules/memos.ts';
import { type Transfer, transferKind } from '../../core/ledger/records.ts';
import {
  recordTransferVerdict,
  requireMayTransfer,
  startTransfer,
  transferUnder,
} from '../../core/ledger/rules/transfers.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import { keyFromSeed } from '../../core/custody/key.ts';
import type { OpenMarket } from '../../core/gate/market.ts';
import type { Chains } from './chains.ts';

interface Needs {
  ledger: Ledger;
  custody: Custody;
  chains: Chains;
  openMarket: OpenMarket;
  newId: () => string;
  onUnfinished: () => void;
}

type Withdrawal = Pick<Transfer, 'destination' | 'amount'> & { network: PublicNetwork; kind: 'usdc' | 'sol' };

const operation = operationNeeding<Needs>();

const transferView = z.object({
  transfer_id: z.string(),
  network: chainNetworkName,
  kind: transferKind,
  destination: z.string(),
  amount: amountText.describe('In atomic USDC, or in lamports for SOL'),
  status: z.enum(['AUTHORIZING', 'SETTLED', 'RELEASED']),
  reason: z.string().nullable(),
  receipt: z.string().nullable(),
  explorer_url: z.string().nullable(),
  created_at: z.iso.datetime(),
});

function viewTransfer(transfer: Transfer): z.input<typeof transferView> {
  const { id, network, kind, destination, amount, status, reason, receipt } = transfer;
  const explorer_url = receipt && explorerUrl(network, 'tx', receipt);
  const state = { status, reason, receipt, explorer_url, created_at: timeText(transfer.created_at) };
  return { transfer_id: id, network, kind, destination, amount: amount.toString(), ...state };
}

function replyFor(transfer: Transfer, problem: string | null = null): Reply<z.input<typeof transferView>> {
  const data = viewTransfer(transfer);
  if (data.status === 'SETTLED') return ok(data);
  if (data.status === 'RELEASED')
    return { ok: false, code: 'PAYMENT_FAILED', data, message: data.reason ?? '' };
  const message = `${problem ?? 'It has not been seen on the chain yet.'} Do not repeat it: it will settle or expire. See: governor wallet transfers`;
  return { ok: false, code: 'TRANSFER_PENDING', data, message };
}

async function send(
  { ledger, chains, openMarket, onUnfinished }: Needs,
  { vault, seal }: OpenVault,
  network: PublicNetwork,
  plan: Plan,
) {
  const { rpc, wallet } = await chains.open(network);
  const key = vault.seeds[network] && keyFromSeed(vault.seeds[network]);
  if (key?.address !== wallet) {
    throw new GovernorError(
      'PAYMENT_SETUP_REQUIRED',
      `The vault has no key for ${wallet}. Restore a later backup of it.`,
    );
  }

  const { sendTransfer } = await import('../../payments/solana/transfer.ts');
  const purpose =
    plan.kind === 'token-account'
      ? { kind: 'token_account' as const, destination: wallet, amount: 0n }
      : { kind: plan.kind, destination: plan.to, amount: plan.amount };
  const data = { transfer_id: plan.id, network, ...purpose };
  const memo = await ledger.read((books) => transferMemo(books, plan.id));
  const { payment, sent } = await sendTransfer(rpc, network, key, { ...plan, id: memo }, (prepared) =>
    ledger.commit((books) => startTransfer(books, { ...data, payment: prepared }), seal),
  );
  const { rail } = await openMarket(network);
  const verdict = await rail.confirm(payment, {
    goods: null,
    claimedReceipt: sent.id,
    problem: sent.problem,
  });
  const transfer = await ledger.commit((books) => recordTransferVerdict(books, plan.id, verdict));
  if (transfer.status === 'AUTHORIZING') onUnfinished();
  return replyFor(transfer, sent.problem);
}

/** With nothing running meanwhile, an earlier transfer has had no chance to end. */
async function lookAgain({ ledger, openMarket }: Needs, transfer: Transfer): Promise<Transfer> {
  if (transfer.status !== 'AUTHORIZING' || !transfer.payment) return transfer;
  const { rail } = await openMarket(transfer.network);
  const [verdict] = await rail.resolve([transfer.payment]);
  return verdict ? ledger.commit((books) => recordTransferVerdict(books, transfer.id, verdict)) : transfer;
}

async function withdraw(needs: Needs, opened: OpenVault, asked: Withdrawal, givenKey: string | undefined) {
  const { ledger } = needs;
  const { network, kind, destination, amount } = asked;
  const [twin] = await ledger.lists.transfers(
    { ...asked, status: 'SETTLED' },
    { before: undefined, limit: 1 },
  );
  // Calls with no key that follow the same twin share one, so that of two which race only one sends.
  const key =
    givenKey === undefined
      ? ['after', twin?.id, network, kind, destination, amount].join()
      : `given,${givenKey}`;

  const { live } = await ledger.read((books) => transferUnder(books, key));
  if (live) {
    requireSamePurpose(live, asked);
    const earlier = await lookAgain(needs, live);
    if (earlier.status !== 'RELEASED') return replyFor(earlier);
  }
  const { id } = await ledger.read((books) => {
    requireMayTransfer(books, network);
    if (twin && givenKey === undefined) refuseRecentTwin(twin.created_at, twin.receipt, books.now);
    return transferUnder(books, key);
  });
  return send(needs, opened, network, { id, kind, to: destination, amount });
}

export const transferOperations = [
  operation({
    name: 'withdraw',
    description:
      'Sends USDC or SOL from the wallet to an address. It is journalled, and outside the caps. The wallet pays the fee in SOL.',
    roles: ['operator'],
    effect: 'spend',
    command: 'wallet withdraw <network> <to> <amount>',
    input: z.strictObject({
      network: publicNetworkName,
      to: z.string().trim().max(64).describe("The recipient's wallet address"),
      amount: positiveAmount.describe('In atomic USDC, or in lamports for SOL'),
      asset: z.enum(['usdc', 'sol']).default('usdc'),
      idempotency_key: withdrawalKey,
      passphrase,
    }),
    output: transferView,
    async run({ network, to: destination, amount, asset: kind, ...input }, needs) {
      const opened = await needs.custody.open(input.passphrase);
      return withdraw(needs, opened, { network, kind, destination, amount }, input.idempotency_key);
    },
  }),

  operation({
    name: 'create_token_account',
    description:
      "Opens the wallet's USDC account, for about 0.002 SOL. Receiving USDC from a faucet or an exchange usually does this.",
    roles: ['operator'],
    effect: 'spend',
    command: 'wallet token-account <network>',
    input: z.strictObject({ network: publicNetworkName, passphrase }),
    output: transferView,
    async run(input, needs) {
      const opened = await needs.custody.open(input.passphrase);
      return send(needs, opened, input.network, { id: needs.newId(), kind: 'token-account' });
    },
  }),

  operation({
    name: 'list_transfers',
    description: "Lists withdrawals and the wallet's other transactions of the operator's own, newest first.",
    roles: ['operator'],
    effect: 'read',
    command: 'wallet transfers [network]',
    input: z.strictObject({ network: chainNetworkName.optional(), ...pageFields }),
    output: z.object({ transfers: z.array(transferView), next: z.int().nullable() }),
    async run({ network, before, limit }, { ledger }) {
      const transfers = await ledger.lists.transfers({ network }, { before, limit });
      return ok({ transfers: transfers.map(viewTransfer), next: nextPage(transfers, limit) });
    },
  }),
];
