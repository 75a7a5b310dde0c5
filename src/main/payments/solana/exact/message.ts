import assert from 'node:assert';
import { ComputeBudgetProgram, MessageV0, PublicKey } from '@solana/web3.js';
import { LRUCache } from 'lru-cache';
import { usdcTransferInstruction } from '../token-account.ts';
import { encodeMessage, memoInstruction } from '../wire-transaction.ts';

// What the official client asks for, so every facilitator takes it. Some take no more units, and PayAI no price above 5.
const UNITS = 20_000;
const PRICE = 1;

// With a memo fixed by the seller, only the compute budget can tell two payments on one blockhash apart. It is varied
// within those ceilings, by too few units to matter.
const LIMIT_VARIANTS = 256;
const PRICE_VARIANTS = 4;
const VARIANTS = LIMIT_VARIANTS * PRICE_VARIANTS;

const CACHED_SELLERS = 200;

interface PaymentFields {
  feePayer: string;
  payTo: string;
  amount: bigint;
  memo: string;
  /** The seller gives every payment this memo. */
  isMemoFixed: boolean;
  blockhash: string;
}

/** Builds the exact scheme's message, in base64. With a fixed memo, no two of a thousand calls in a row give the same one. */
export function createMessageBuilder(mint: string, payer: string, random: () => number) {
  // An odd stride visits every variant before repeating one. Two processes that meet part again at the next step.
  const stride = Math.floor(random() * VARIANTS) | 1;
  let latest = Math.floor(random() * VARIANTS);
  // Ordering the accounts would add a tenth to a purchase's CPU, and depends only on the fee payer and the payee.
  const templates = new LRUCache<string, MessageV0>({ max: CACHED_SELLERS });

  return ({ feePayer, payTo, amount, memo, isMemoFixed, blockhash }: PaymentFields): string => {
    const variant = isMemoFixed ? (latest = (latest + stride) % VARIANTS) : 0;
    const instructions = [
      ComputeBudgetProgram.setComputeUnitLimit({ units: UNITS - (variant % LIMIT_VARIANTS) }),
      ComputeBudgetProgram.setComputeUnitPrice({
        microLamports: PRICE + Math.floor(variant / LIMIT_VARIANTS),
      }),
      usdcTransferInstruction(mint, payer, payTo, amount),
      memoInstruction(memo),
    ];

    const parties = `${feePayer} ${payTo}`;
    const template =
      templates.get(parties) ??
      MessageV0.compile({ payerKey: new PublicKey(feePayer), recentBlockhash: blockhash, instructions });
    templates.set(parties, template);
    const { header, staticAccountKeys } = template;
    const compiledInstructions = instructions.map(({ data }, index) => {
      const compiled = template.compiledInstructions[index];
      assert(compiled);
      return { ...compiled, data };
    });
    const parts = { header, staticAccountKeys, compiledInstructions, addressTableLookups: [] };
    return encodeMessage(new MessageV0({ ...parts, recentBlockhash: blockhash }));
  };
}
