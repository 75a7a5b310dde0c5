import type { IncomingMessage } from 'node:http';
import { GovernorError, invalid } from '../../../shared/errors.ts';
import { parseExact } from '../../../shared/json.ts';
import type { Slot } from '../../platform/operations/operation.ts';

export const MOST_BODY_BYTES = 1024 * 1024;
/** A workflow's text may be written with six bytes for each character. A run or a price also has input tables. */
export const LARGER_BODIES = new Map([
  ['workflow_check', 6 * MOST_BODY_BYTES],
  ['workflow_price', 32 * MOST_BODY_BYTES],
  ['workflow_run', 32 * MOST_BODY_BYTES],
]);
/** Parsing costs by the value far more than by the byte. A workflow's largest tables have fewer. */
const MOST_VALUES = 2_500_000;
/** About what a body takes in memory, as bytes, as text and once parsed. */
const MEMORY = { perByte: 4, perValue: 64 };
/** Values are not counted in a small body while its agent uses less than this part of its memory. */
const LITTLE_IN_USE = 1 / 32;
const UTF8 = new TextDecoder('utf-8', { fatal: true });

export const tooLarge = (most = MOST_BODY_BYTES, unit = 'bytes') =>
  new GovernorError('BODY_TOO_LARGE', `The body must be at most ${most} ${unit}.`);

const [QUOTE, BACKSLASH, COMMA, BRACKET, BRACE] = Buffer.from('"\\,[{');

/** Gives a function that counts the values which begin in each next chunk of JSON, without parsing it. */
function createValueCounter(): (chunk: Buffer) => number {
  let [isInString, skipped] = [false, 0];
  return (chunk) => {
    let [values, at] = [0, skipped];
    for (; at < chunk.length; at++) {
      const byte = chunk[at];
      if (byte === QUOTE) isInString = !isInString;
      else if (isInString) at += Number(byte === BACKSLASH);
      else if (byte === COMMA || byte === BRACKET || byte === BRACE) values += 1;
    }
    skipped = at - chunk.length;
    return values;
  };
}

/** Reads a body of JSON, if its agent has the memory for it, and then waits for the agent's turn to parse it. */
export async function readBody(incoming: IncomingMessage, mostBytes: number, slot?: Slot): Promise<Buffer> {
  const declared = Number(incoming.headers['content-length'] ?? 0);
  if (declared > mostBytes) throw tooLarge(mostBytes);
  slot?.reserve(declared * MEMORY.perByte);
  const isSmall = declared > 0 && declared <= MOST_BODY_BYTES && (slot?.partInUse() ?? 0) < LITTLE_IN_USE;
  const countValues = isSmall ? () => 0 : createValueCounter();

  const chunks: Buffer[] = [];
  await new Promise<void>((resolve, reject) => {
    let [bytes, values] = [0, 0];
    function add(chunk: Buffer): void {
      try {
        if ((bytes += chunk.length) > mostBytes) throw tooLarge(mostBytes);
        const added = countValues(chunk);
        if ((values += added) > MOST_VALUES) throw tooLarge(MOST_VALUES, 'JSON values');
        slot?.reserve((declared > 0 ? 0 : chunk.length * MEMORY.perByte) + added * MEMORY.perValue);
        chunks.push(chunk);
        const pause = bytes === declared ? undefined : slot?.pauseIfAhead();
        if (pause) incoming.pause();
        void pause?.then(() => incoming.resume());
      } catch (error) {
        incoming.off('data', add);
        chunks.length = 0;
        reject(error);
      }
    }
    const onCut = () => reject(invalid('The body was cut off.'));
    if (incoming.destroyed) onCut();
    incoming.on('data', add).on('end', resolve).on('error', onCut);
  });
  await slot?.turn();
  return Buffer.concat(chunks.splice(0));
}

/** An empty body is an empty object, for the operations that take nothing. */
export async function readJson(
  incoming: IncomingMessage,
  mostBytes = MOST_BODY_BYTES,
  slot?: Slot,
): Promise<unknown> {
  const body = await readBody(incoming, mostBytes, slot);
  try {
    return body.length === 0 ? {} : parseExact(UTF8.decode(body));
  } catch {
    throw invalid('The body must be a JSON object, in UTF-8.');
  }
}
