import type { IncomingMessage } from 'node:http';
import { GovernorError, invalid } from '../../../shared/errors.ts';
import { parseExact } from '../../../shared/json.ts';

export const MOST_BODY_BYTES = 1024 * 1024;
/** These operations may carry a workflow's input tables. */
export const LARGER_BODIES = new Map(
  ['workflow_run', 'workflow_price', 'workflow_check'].map((name) => [name, 32 * MOST_BODY_BYTES]),
);
const UTF8 = new TextDecoder('utf-8', { fatal: true });

export const tooLarge = (mostBytes = MOST_BODY_BYTES) =>
  new GovernorError('BODY_TOO_LARGE', `The body must be at most ${mostBytes} bytes.`);

export async function readBody(incoming: IncomingMessage, mostBytes: number): Promise<Buffer> {
  if (Number(incoming.headers['content-length']) > mostBytes) throw tooLarge(mostBytes);

  return new Promise<Buffer>((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    incoming.on('data', (chunk: Buffer) => {
      if ((bytes += chunk.length) <= mostBytes) chunks.push(chunk);
      else reject(tooLarge(mostBytes));
    });
    incoming.on('end', () => resolve(Buffer.concat(chunks)));
    incoming.on('error', () => reject(invalid('The body was cut off.')));
  });
}

/** An empty body is an empty object, for the operations that take nothing. */
export async function readJson(incoming: IncomingMessage, mostBytes = MOST_BODY_BYTES): Promise<unknown> {
  const body = await readBody(incoming, mostBytes);
  try {
    return body.length === 0 ? {} : parseExact(UTF8.decode(body));
  } catch {
    throw invalid('The body must be a JSON object, in UTF-8.');
  }
}
