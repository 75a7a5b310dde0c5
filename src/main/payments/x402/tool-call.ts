// What the rail needs of the gateway, to pay for another MCP server's tool.
import { GovernorError } from '../../../shared/errors.ts';
import type { PaymentV1, PaymentV2 } from './wire.ts';

export interface ToolOutput {
  content: Record<string, unknown>[];
  structuredContent?: unknown;
}

export interface ToolReply {
  isError: boolean;
  /** As the server sent it, which may hold its secrets or our payment. It is for reading x402's messages alone. */
  raw: ToolOutput & { _meta?: Record<string, unknown> };
  /** Fit for an agent. */
  output: ToolOutput;
}

/** A signed payment, and how long the seller may take to answer it. */
export interface PaidRequest {
  payload: PaymentV1 | PaymentV2;
  waitMs: number;
}

/** Calls the tool at an mcp:// URL, once. Throws a GovernorError if there is no reply. */
export type CallTool = (url: string, input: string, payment?: PaidRequest) => Promise<ToolReply>;

/** Asking a tool's price runs the tool if it has none, and its reply must not be lost. */
export class AnsweredFree extends GovernorError {
  readonly reply: ToolReply;

  constructor(reply: ToolReply) {
    super('NO_PAYMENT_ASKED', 'The tool answered without asking for payment. Call it by its name.');
    this.reply = reply;
  }
}

export function textIn({ content }: ToolOutput): string {
  const text = content.find((block) => block.type === 'text')?.text;
  return typeof text === 'string' ? text : '';
}
