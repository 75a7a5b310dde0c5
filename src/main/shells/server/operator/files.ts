// Uploads and downloads for operations that take a path. The server uses a temporary folder, never the caller's
// path.
import { createWriteStream } from 'node:fs';
import { mkdtemp, open, rm } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { z } from 'zod';
import { GovernorError, invalid } from '../../../../shared/errors.ts';
import type { Reply } from '../../../../shared/reply.ts';
import { describeIssues } from '../../../platform/operations/issues.ts';
import { FILE_USES, HEAD_BYTES_HEADER, MOST_UPLOAD_BYTES, readHead } from '../../remote/protocol.ts';
import { respond } from '../respond.ts';

const fileCallSchema = z.object({
  input: z.record(z.string(), z.unknown()),
  /** The extension selects the format. */
  file_name: z.string().regex(/^[^.\\/:\p{C}][^\\/:\p{C}]{0,59}$/u),
});

export async function callWithFile(
  name: string,
  incoming: IncomingMessage,
  run: (input: object, path: string) => Promise<Reply>,
): Promise<Response> {
  const use = FILE_USES.get(name);
  if (!use)
    throw new GovernorError('FORBIDDEN', 'This operation passes no file to or from a remote operator.');
  const call = fileCallSchema.safeParse(await readHead(incoming));
  if (!call.success) throw invalid(describeIssues(call.error));
  const { input, file_name } = call.data;

  const folder = await mkdtemp(join(tmpdir(), 'governor-file-'));
  const path = join(folder, file_name);
  try {
    if (use === 'reads') await pipeline(bounded(incoming), createWriteStream(path));
    const reply = await run(input, path);
    if (use === 'reads' || !reply.ok) return respond(reply);

    const head = Buffer.from(JSON.stringify(reply));
    // The open file stays readable after its folder is removed.
    const file = (await open(path)).createReadStream();
    file.unshift(head);
    const headers = { 'content-type': 'application/octet-stream', [HEAD_BYTES_HEADER]: String(head.length) };
    return new Response(Readable.toWeb(file), { headers: { ...headers, 'cache-control': 'no-store' } });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function* bounded(body: AsyncIterable<Buffer>) {
  let bytes = 0;
  for await (const chunk of body) {
    if ((bytes += chunk.length) > MOST_UPLOAD_BYTES)
      throw new GovernorError('BODY_TOO_LARGE', `A file must be at most ${MOST_UPLOAD_BYTES} bytes.`);
    yield chunk;
  }
}
