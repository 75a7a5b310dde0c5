import { isObject, parseExact } from '../../../shared/json.ts';
import type { Reply } from '../../../shared/reply.ts';

/** A reply's `data.output` as text that is known to be JSON. Parsing megabytes only to write them again is slow. */
export class JsonOutput {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  toJSON(): unknown {
    return parseExact(this.text);
  }
}

/** As `JSON.stringify`, without parsing such an output. */
export function writeReply(reply: Reply): string {
  if (!isObject(reply.data) || !(reply.data.output instanceof JsonOutput)) return JSON.stringify(reply);
  const { data: _data, ...rest } = reply;
  const { output: _output, ...data } = reply.data;
  const [outer, inner] = [JSON.stringify(rest), JSON.stringify(data)];
  return `${outer.slice(0, -1)},"data":${inner.slice(0, -1)},"output":${reply.data.output.text}}}`;
}
