import { z } from 'zod';
import { SHORTEST_PASSPHRASE } from '../../../shared/fields.ts';

/** Whatever touches a key asks for it anew, even in a control room that is unlocked. */
export const passphrase = z.string().min(1).max(1024).describe("The operator's passphrase");

const LENGTH_RULE = { error: 'must be 12 to 1024 characters; a few unrelated words make a good one' };
export const newPassphrase = z.string().min(SHORTEST_PASSPHRASE, LENGTH_RULE).max(1024, LENGTH_RULE);
