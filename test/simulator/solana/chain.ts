// A Solana chain that knows only USDC transfers. It reads messages for itself, with none of the product's code.
import { hash } from 'node:crypto';
import { base58 } from '@scure/base';
import { getAssociatedTokenAddressSync, TOKEN_PROGRAM_ID } from '@solana/spl-token';
import { PublicKey, VersionedMessage } from '@solana/web3.js';
import { keyFromSeed } from '../../../src/main/core/custody/key.ts';
import type { Chain, Terms } from '../chain.ts';
import { EPOCH_MS } from '../time.ts';
import type { World } from '../world.ts';

export const USDC_MINT = '4zMMC9srt5Ri5X14GAgXhaHii3GnPAEERYPJgZJDncDU';
export const BLOCKHASH_LIFE_BLOCKS = 150;
export const FINALITY_BLOCKS = 32;

const FIRST_SLOT = 1_000_000;
const TRANSFER_CHECKED = 12;
const MEMO_PROGRAM = new PublicKey('MemoSq4gqABAXKb96qnH8TysNcWxMyWCqXgDLGmfcHr');

export const addressOf = (name: string) => base58.encode(hash('sha256', name, 'buffer'));
export const transactionIdOf = (text: string) => base58.encode(hash('sha512', text, 'buffer'));

export const FEE_PAYER = keyFromSeed(hash('sha256', 'fee payer', 'buffer'));
const STRANGER = keyFromSeed(hash('sha256', 'stranger', 'buffer'));

export function partyAt(address: string) {
  const account = getAssociatedTokenAddressSync(new PublicKey(USDC_MINT), new PublicKey(address), true);
  return { address, tokenAccount: account.toBase58() };
}
export type Party = ReturnType<typeof partyAt>;

export const PAYEES = {
  first: partyAt(addressOf('first payee')),
  second: partyAt(addressOf('second payee')),
  thief: partyAt(addressOf('thief')),
};

interface Transfer extends Terms {
  /** Where the wallet's token account and the payee's are among the message's accounts. */
  indexes: [number, number];
  memo: string;
}

interface Holding {
  index: number;
  owner: string;
  before: number;
  /** Null once the account is closed. */
  after: number | null;
}

export interface Executed {
  id: string;
  height: number;
  slot: number;
  wire: Buffer;
  memo: string;
  failed: boolean;
  blockTime: number;
  /** The token accounts that it names. The first is the one that the wallet pays from. */
  holdings: Holding[];
}

export type SolanaChain = ReturnType<typeof createSolanaChain>;

export function createSolanaChain({ time, ...world }: World, wallet: Party) {
  const funds = world.pick([12_000, 1_000_000, 1_000_000, 1_000_000]);
  const slotMs = world.pick([50, 50, 100, 100, 400]);
  const slotsPerSkip = world.between(3, 20);
  const blockhashHeights = new Map<string, number>();
  const transfers = new Map<string, Transfer>();
  const executed = new Map<string, Executed>();
  /** All that names the wallet, oldest first. */
  const history: Executed[] = [];
  let balance = funds;
  let spent = 0;
  let halt = { untilMs: 0, lostMs: 0 };

  const slotOf = (height: number) => height + Math.floor((height - 1) / (slotsPerSkip - 1));
  function height(): number {
    const slot = FIRST_SLOT + Math.floor((Math.max(time.elapsed(), halt.untilMs) - halt.lostMs) / slotMs);
    return slot - Math.floor(slot / slotsPerSkip);
  }

  function read(message: string): Transfer {
    const known = transfers.get(message);
    if (known) return known;
    const { compiledInstructions, staticAccountKeys, recentBlockhash } = VersionedMessage.deserialize(
      Buffer.from(message, 'base64'),
    );
    const callOf = (program: PublicKey) =>
      compiledInstructions.find(({ programIdIndex }) => staticAccountKeys[programIdIndex]!.equals(program))!;
    const { data, accountKeyIndexes } = callOf(TOKEN_PROGRAM_ID);
    world.require(data[0] === TRANSFER_CHECKED, 'only transfers are signed', () => message);
    const destination = staticAccountKeys[accountKeyIndexes[2]!]!.toBase58();
    const transfer: Transfer = {
      identity: message,
      isMetered: false,
      indexes: [accountKeyIndexes[0]!, accountKeyIndexes[2]!],
      payee:
        Object.values(PAYEES).find(({ tokenAccount }) => tokenAccount === destination)?.address ??
        destination,
      amount: Number(Buffer.from(data).readBigUInt64LE(1)),
      memo: Buffer.from(callOf(MEMO_PROGRAM).data).toString(),
      // One more than a node reports, to leave the product no slack.
      lastHeight: (blockhashHeights.get(recentBlockhash) ?? -Infinity) + BLOCKHASH_LIFE_BLOCKS + 1,
    };
    transfers.set(message, transfer);
    return transfer;
  }

  function change(index: number, by: number): Holding {
    if (by < 0) spent -= by;
    return { index, owner: wallet.address, before: balance, after: (balance += by) };
  }

  function include(
    signature: Uint8Array,
    content: Pick<Executed, 'wire' | 'memo' | 'failed' | 'holdings'>,
  ): Executed {
    const next = height() + 1;
    const blockTime = Math.floor((EPOCH_MS + time.elapsed()) / 1000);
    const transaction = {
      id: base58.encode(signature),
      height: next,
      slot: slotOf(next),
      blockTime,
      ...content,
    };
    history.push(transaction);
    return transaction;
  }

  /** A transaction that Governor did not make. Only a thief's has a negative `gain`. */
  function includeStranger({ memo = 'hello', gain = 0, closesAccount = false }): void {
    const accounts = [STRANGER.address, wallet.tokenAccount, addressOf('spare account'), wallet.address];
    const bytes = memoMessage(accounts, addressOf(`stranger ${history.length}`), memo);
    const signature = STRANGER.sign(bytes);
    const holdings = [change(1, Math.max(gain, -balance))];
    if (closesAccount) holdings.push({ index: 2, owner: wallet.address, before: 0, after: null });
    include(signature, {
      wire: Buffer.concat([Buffer.of(1), signature, bytes]),
      memo,
      failed: false,
      holdings,
    });
  }

  function fateOf(message: string) {
    const transaction = executed.get(message);
    if (transaction && !transaction.failed) return 'paid';
    const decidedAt = transaction?.height ?? read(message).lastHeight;
    return height() - FINALITY_BLOCKS >= decidedAt ? 'void' : 'open';
  }

  const chain = {
    name: 'solana',
    messageOf: ({ message }: any) => message,
    read,
    fateOf,
    owedFor: (message) => (fateOf(message) === 'void' ? 0 : read(message).amount),
    landingsOf: (message) =>
      fateOf(message) === 'paid'
        ? [{ receipt: executed.get(message)!.id, amount: read(message).amount }]
        : [],
    showsMemo: (message) => /^[0-9a-f]{32}$/.test(read(message).memo),
    spent: () => spent,
    overstated: () => 0,
    deposit: (gain) => includeStranger({ gain }),
  } satisfies Chain;

  return {
    ...chain,
    slotMs,
    history,
    height,
    slotOf,
    includeStranger,
    balanceAt: (at: number) => history.findLast((one) => one.height <= at)?.holdings[0]!.after ?? funds,
    wasExecuted: (message: string) => executed.has(message),

    blockhashAt(at: number): string {
      const blockhash = addressOf(`block ${at}`);
      blockhashHeights.set(blockhash, at);
      return blockhash;
    },

    haltFor(ms: number): void {
      halt = { untilMs: Math.max(time.elapsed(), halt.untilMs) + ms, lostMs: halt.lostMs + ms };
    },

    /** Puts a payment in the next block, unless it has expired. A message is executed once, however often it is sent. */
    broadcast(wire: Buffer, message: string, { sabotaged = false } = {}): Executed | null {
      const earlier = executed.get(message);
      if (earlier) return earlier;
      const { amount, memo, lastHeight, payee: owner, indexes } = read(message);
      if (height() >= lastHeight) {
        world.count('Solana: a payment comes too late');
        return null;
      }
      const signature = FEE_PAYER.sign(Buffer.from(message, 'base64'));
      const failed = sabotaged || amount > balance;
      const moved = failed ? 0 : amount;
      const holdings = [change(indexes[0], -moved), { index: indexes[1], owner, before: 0, after: moved }];
      const transaction = include(signature, { wire, memo, failed, holdings });
      executed.set(message, transaction);
      const where = `${amount} as ${transaction.id.slice(0, 8)} at height ${transaction.height}`;
      world.count(transaction.failed ? 'Solana: a payment fails' : 'Solana: a payment lands', where);
      return transaction;
    },
  };
}

/** A legacy message with one signer, the first account, and one instruction. */
function memoMessage(accounts: string[], blockhash: string, memo: string): Buffer {
  const { length } = memo;
  return Buffer.concat([
    Buffer.of(1, 0, 2, accounts.length + 1),
    ...[...accounts, MEMO_PROGRAM.toBase58(), blockhash].map((address) => base58.decode(address)),
    Buffer.of(1, accounts.length, 0, ...(length < 128 ? [length] : [(length % 128) + 128, length >> 7])),
    Buffer.from(memo),
  ]);
}
