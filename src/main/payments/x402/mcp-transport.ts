// x402 over MCP: the quote is an error result, the payment goes in the call's _meta, and the receipt comes in the result's.
import { z } from 'zod';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import { quoted } from '../../../shared/quoted.ts';
import { jsonOf } from '../../platform/http/json.ts';
import { MCP_KEYS, receipt as receiptSchema } from './wire.ts';
import { type Challenge, checkedChallenge, challengeSchema } from './challenge.ts';
import { claimIn } from './seller-answer.ts';
import { AnsweredFree, type CallTool, textIn, type ToolOutput, type ToolReply } from './tool-call.ts';
import type { SellerTransport } from './transport.ts';

const MOST_BLOCKS_READ = 8;

const versioned = z.looseObject({ x402Version: z.unknown().refine((version) => version !== undefined) });

const bareOrNamed = z.union([versioned, z.object({ x402: versioned }).transform(({ x402 }) => x402)]);

/** The specification has had the quote both bare and wrapped, and servers send either. */
const anyQuote = z.union([
  bareOrNamed,
  z.object({ 'x402/error': z.object({ data: bareOrNamed }) }).transform((all) => all['x402/error'].data),
]);

function quoteIn(output: ToolOutput) {
  const read = (value: unknown) => anyQuote.safeParse(value).data;
  const texts = output.content.slice(0, MOST_BLOCKS_READ).map(({ text }) => text);
  return [output.structuredContent, ...texts]
    .values()
    .map((part) => read(typeof part === 'string' ? jsonOf(Buffer.from(part)) : part))
    .find(Boolean);
}

/** Null unless the tool asks for payment. Throws INVALID_CHALLENGE if it does so badly. */
export function challengeOf({ isError, raw }: ToolReply): Challenge | null {
  const quote = isError ? quoteIn(raw) : undefined;
  return quote ? checkedChallenge(challengeSchema.safeParse(quote).data ?? null) : null;
}

export function overMcp(callTool: CallTool): SellerTransport {
  return {
    async challenge({ url }, input) {
      const reply = await callTool(url, input).catch((error: unknown) => {
        throw new GovernorError('QUOTE_UNAVAILABLE', messageOf(error));
      });
      const challenge = challengeOf(reply);
      if (!challenge) throw new AnsweredFree(reply);
      return challenge;
    },

    async pay({ url }, input, payment) {
      let reply: ToolReply;
      try {
        reply = await callTool(url, input, payment);
      } catch (error) {
        return { goods: null, claimedReceipt: null, problem: messageOf(error) };
      }
      const { isError, raw, output } = reply;
      const claimedReceipt = claimIn(receiptSchema.safeParse(raw._meta?.[MCP_KEYS.receipt]).data ?? null);
      if (isError) {
        const stated = quoteIn(output)?.error;
        const words = quoted(typeof stated === 'string' ? stated : textIn(output));
        return {
          goods: null,
          claimedReceipt,
          problem: `The tool answered the payment with an error: ${words}.`,
        };
      }
      const goods = { mediaType: 'application/json', body: Buffer.from(JSON.stringify(output)) };
      return { goods, claimedReceipt, problem: null };
    },
  };
}
