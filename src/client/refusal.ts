import type { Reply } from '../shared/reply.ts';

/** A refusal, thrown where there is no reply to give. */
export class Refusal<Data = unknown> extends Error {
  readonly code: string;
  readonly reply: Reply<Data>;

  constructor(reply: Reply<Data>) {
    super(`${reply.code}: ${reply.message}`);
    this.name = 'Refusal';
    this.code = reply.code;
    this.reply = reply;
  }
}

/** Returns a reply's data, or throws its refusal. */
export function dataOf<Data>(reply: Reply<Data>): Data {
  if (!reply.ok) throw new Refusal(reply);
  return reply.data;
}
