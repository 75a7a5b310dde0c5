// What makes two requests identical: their method, URL, headers and body, less what a client changes when it retries.
import { createHash } from 'node:crypto';
import type { SellerRequest } from '../../core/gate/rail.ts';

const CHANGED_BY_A_RETRY =
  /^(user-agent|date|baggage|b3|idempotency-key|x-(b3|stainless|datadog)-.*)$|trace|retry|attempt|timeout|timestamp|(request|correlation|invocation)-?id|sdk-request/;
const BOUNDARY = /^multipart\/.*?boundary="?([^";]+)/i;

export function createRequestDigest({ method, url, headers }: Omit<SellerRequest, 'body'>) {
  // A client draws a new boundary each time that it sends a form.
  const boundary = BOUNDARY.exec(headers['content-type'] ?? '')?.[1];
  const stableHeaders = Object.entries(headers)
    .filter(([name]) => !CHANGED_BY_A_RETRY.test(name))
    .map(([name, value]) => `${name}: ${boundary ? value.replace(boundary, '') : value}`);
  const hash = createHash('sha256').update(`${method} ${url.href}\n${stableHeaders.sort().join('\n')}\n\n`);
  /** The end of the last chunk, which may be the start of a boundary. */
  let carried: Buffer = Buffer.alloc(0);

  return {
    add(chunk: Buffer): void {
      if (!boundary) return void hash.update(chunk);
      let rest = Buffer.concat([carried, chunk]);
      for (
        let at;
        (at = rest.indexOf(boundary, 0, 'latin1')) >= 0;
        rest = rest.subarray(at + boundary.length)
      )
        hash.update(rest.subarray(0, at)).update('boundary');
      const safe = Math.max(0, rest.length - boundary.length);
      hash.update(rest.subarray(0, safe));
      carried = rest.subarray(safe);
    },
    end: () => hash.update(carried).digest('hex'),
  };
}
