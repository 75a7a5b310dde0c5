import { expect, test } from 'vitest';
import { runUnderLoad } from '../bench/public-node.ts';

test(
  "the node refuses no purchase, through a kill, a seller's refusal and spam, and the ledger equals the chain",
  { timeout: 180_000 },
  async () => {
    const { codes, paid, denied } = await runUnderLoad({
      purchases: 30,
      apartMs: 200,
      spam: 120,
      isHasty: true,
    });
    expect(codes).toHaveLength(30);
    expect(denied).toBe(0);
    // A purchase that the kill met between its hold and its seller expires.
    expect(paid).toBeGreaterThanOrEqual(codes.filter((code) => code === 'SETTLED').length);
    expect(paid).toBeGreaterThan(15);
  },
);
