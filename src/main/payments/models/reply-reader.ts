// Reads the usage in a reply as it passes. Only the events that have a usage are parsed.
import { isObject } from '../../../shared/json.ts';
import { jsonOf } from '../../platform/http/json.ts';
import { type Format, itemsOf, type ModelRequest, type Report } from './format.ts';

export interface ReplyReader {
  /** Gives what may be passed on now. */
  take(chunk: Buffer): Buffer;
  /** Gives what is left to pass on, and the usage if the provider gave a final one. */
  finish(isWhole: boolean): { rest: Buffer; report: Report | null };
}

const NOTHING = Buffer.alloc(0);
const HAS_USAGE = /"usage(?:Metadata)?"\s*:\s*\{/;
const EVENT_ENDS = ['\n\n', '\r\n\r\n'];

/** For a reply that is one JSON value. Gemini streams a list in this way, so that is passed on as it comes. */
export function jsonReader(format: Format | null, isStream: boolean): ReplyReader {
  const chunks: Buffer[] = [];
  /** How many of them have been passed on. */
  let passed = 0;
  return {
    take(chunk) {
      // Nothing is passed on up to the middle of a string, which could be the provider's key.
      const end = isStream ? chunk.lastIndexOf('}') + 1 : 0;
      if (end === 0) return (chunks.push(chunk), NOTHING);
      const ready = Buffer.concat([...chunks.slice(passed), chunk.subarray(0, end)]);
      passed = chunks.push(chunk.subarray(0, end), chunk.subarray(end)) - 1;
      return ready;
    },
    finish(isWhole) {
      const body = Buffer.concat(chunks);
      let report: Report | null = null;
      if (format && isWhole)
        for (const reply of itemsOf(jsonOf(body))) report = format.readUsage(reply, report) ?? report;
      return { rest: isStream ? Buffer.concat(chunks.slice(passed)) : body, report };
    },
  };
}

/** For server-sent events. An event is passed on as soon as it is whole, which is when a client could first use it. */
export function eventReader(format: Format, request: ModelRequest): ReplyReader {
  let partial: Buffer = NOTHING;
  let report: Report | null = null;

  /** Gives whether the event is to be passed on. */
  function read(event: string): boolean {
    if (!HAS_USAGE.test(event)) return true;
    const lines = event.split(/\r?\n/).flatMap((line) => (line.startsWith('data:') ? line.slice(5) : []));
    const data = jsonOf(Buffer.from(lines.join('\n'), 'latin1'));
    if (!isObject(data)) return true;
    report = format.readUsage(data, report) ?? report;
    return !request.hides?.(data);
  }

  /** Latin-1 keeps every byte as it is, and is the cheapest to decode. */
  function pass(events: Buffer, text: string): Buffer {
    if (!HAS_USAGE.test(text)) return events;
    const kept = text
      .split(/(?<=\n\r?\n)/)
      .filter(read)
      .join('');
    return kept.length === text.length ? events : Buffer.from(kept, 'latin1');
  }

  return {
    take(chunk) {
      const bytes = partial.length === 0 ? chunk : Buffer.concat([partial, chunk]);
      const text = bytes.toString('latin1');
      const end = endOfLastEvent(text);
      partial = bytes.subarray(end);
      return pass(bytes.subarray(0, end), text.slice(0, end));
    },
    finish(isWhole) {
      const rest = pass(partial, partial.toString('latin1'));
      // One of several replies can end while the others go on.
      const hasEnded = report?.isFinal && (isWhole || request.output?.replies === 1);
      return { rest, report: hasEnded ? report : null };
    },
  };
}

function endOfLastEvent(text: string): number {
  if (EVENT_ENDS.some((end) => text.endsWith(end))) return text.length;
  return Math.max(...EVENT_ENDS.map((end) => (text.includes(end) ? text.lastIndexOf(end) + end.length : 0)));
}
