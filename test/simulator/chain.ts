// A Solana chain that knows only USDC transfers. It reads messages for itself, with none of the product's code.
import { hash } from 'node:crypto';
import { base58 } from '@scure/base';
import { getAssociatedTokenAddressSync, TOKEN_PROGRAM_ID } from '@solana/spl-token';
import { PublicKey, VersionedMessage } from '@solana/web3.js';
import { keyFromSeed } from '../../src/main/wallet/key.ts';
import type { World } from './world.ts';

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

interface Transfer {
  /** The token account that it pays. */
  destination: string;
  amount: number;
  memo: string;
  /** The last block that may include it: one more than a node reports, to leave the product no slack. */
  lastHeight: number;
}

export interface Executed {
  id: string;
  height: number;
  slot: number;
  wire: Buffer;
  memo: string;
  failed: boolean;
}

export type Chain = ReturnType<typeof createChain>;

export function createChain({ time, ...world }: World, funds: number) {
  const slotMs = world.pick([50, 50, 100, 100, 400]);
  const slotsPerSkip = world.between(3, 20);
  const blockhashHeights = new Map<string, number>();
  const transfers = new Map<string, Transfer>();
  const executed = new Map<string, Executed>();
  /** All that names the wallet, oldest first. */
  const history: Executed[] = [];
  let balance = funds;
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
    const transfer = {
      destination: staticAccountKeys[accountKeyIndexes[2]!]!.toBase58(),
      amount: Number(Buffer.from(data).readBigUInt64LE(1)),
      memo: Buffer.from(callOf(MEMO_PROGRAM).data).toString(),
      lastHeight: (blockhashHeights.get(recentBlockhash) ?? -Infinity) + BLOCKHASH_LIFE_BLOCKS + 1,
    };
    transfers.set(message, transfer);
    return transfer;
  }

  function include(signature: Uint8Array, wire: Buffer, memo: string, failed: boolean): Executed {
    const next = height() + 1;
    const id = base58.encode(signature);
    const transaction = { id, height: next, slot: slotOf(next), wire, memo, failed };
    history.push(transaction);
    return transaction;
  }

  return {
    slotMs,
    history,
    height,
    slotOf,
    read,
    balance: () => balance,
    receiptOf: (message: string) => executed.get(message)?.id,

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
      const { amount, memo, lastHeight } = read(message);
      if (height() >= lastHeight) {
        world.count('chain: a payment comes too late');
        return null;
      }
      const signature = FEE_PAYER.sign(Buffer.from(message, 'base64'));
      const transaction = include(signature, wire, memo, sabotaged || amount > balance);
      executed.set(message, transaction);
      if (!transaction.failed) balance -= amount;
      const where = `${amount} as ${transaction.id.slice(0, 8)} at height ${transaction.height}`;
      world.count(transaction.failed ? 'chain: a payment fails' : 'chain: a payment lands', where);
      return transaction;
    },

    /** Anyone can put a transaction in the wallet's history, with any memo. */
    includeStranger(memo: string): void {
      const message = Buffer.from(`stranger ${history.length} ${memo}`);
      const signature = STRANGER.sign(message);
      include(signature, Buffer.concat([Buffer.of(1), signature, message]), memo, false);
    },

    /** `open` while it could still move money. */
    fateOf(message: string): 'paid' | 'open' | 'void' {
      const transaction = executed.get(message);
      if (transaction && !transaction.failed) return 'paid';
      const decidedAt = transaction?.height ?? read(message).lastHeight;
      return height() - FINALITY_BLOCKS >= decidedAt ? 'void' : 'open';
    },
  };
}
