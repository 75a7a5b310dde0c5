import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { positiveAmount } from '../../../shared/amount.ts';
import { identifier } from '../../../shared/fields.ts';

export const sessionId = identifier.describe('The session, as start_session named it');

export const limitsInput = z
  .strictObject({ session_cap: positiveAmount.optional(), per_call_cap: positiveAmount.optional() })
  .describe("Lower limits for this session, in atomic USDC. They cannot be above the operator's");

export const newSessionName = (prefix = '') => prefix + randomBytes(6).toString('hex');
