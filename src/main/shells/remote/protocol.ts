// What a server and its remote operator agree on, beyond the calls of the API.
import type { IncomingMessage } from 'node:http';
import { GovernorError } from '../../../shared/errors.ts';
import type { PaidOrder } from '../../features/vendor/views.ts';
import { parseJson } from '../../platform/operations/text-file.ts';

export const PATHS = {
  signIn: '/operator/sign-in',
  signOut: '/operator/sign-out',
  changes: '/operator/changes',
  files: '/operator/files',
  backup: '/operator/backup',
  restore: '/operator/restore',
} as const;

/** What the stream of changes says. Only the isolated service tells of the vendor. */
export type ServiceEvent = 'changed' | 'vendor-changed' | PaidOrder;

/** A body that carries a file begins with this many bytes of JSON: the call, or its reply. */
export const HEAD_BYTES_HEADER = 'governor-head-bytes';

export const MOST_UPLOAD_BYTES = 100_000_000;
const MOST_HEAD_BYTES = 10_000_000;

type FileUse = 'reads' | 'creates' | 'replaces';

/** These files pass only to and from the isolated service, and never cross a network. */
export const LOCAL_FILE_USES = new Map<string, FileUse>([
  ['import_wallet', 'reads'],
  ['export_wallet', 'creates'],
  ['write_unlock_file', 'creates'],
  ['vendor_export_key', 'creates'],
  ['vendor_export_orders', 'replaces'],
  ['vendor_export_statement', 'replaces'],
]);

/** The operations whose `path` may be on the operator's machine, and what each does with it. */
export const FILE_USES = new Map<string, FileUse>([
  ...LOCAL_FILE_USES,
  ['declare_schema', 'reads'],
  ['logic_import', 'reads'],
  ['open_workflow', 'reads'],
  ['open_workflow_table', 'reads'],
  ['preview_task_list', 'reads'],
  ['draft_schema', 'creates'],
  ['logic_export', 'creates'],
  ['export_expenses', 'replaces'],
  ['export_session', 'replaces'],
  ['export_statement', 'replaces'],
  ['export_workflow_run', 'replaces'],
  ['save_goods', 'replaces'],
  ['save_workflow', 'replaces'],
]);

/** Reads the JSON, and leaves the file in the stream. */
export async function readHead(body: IncomingMessage): Promise<unknown> {
  const bytes = Number(body.headers[HEAD_BYTES_HEADER]);
  if (!(bytes <= MOST_HEAD_BYTES))
    throw new GovernorError('BODY_TOO_LARGE', `${HEAD_BYTES_HEADER} must be at most ${MOST_HEAD_BYTES}.`);
  const chunks: Buffer[] = [];
  let received = 0;
  for await (const chunk of body.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    const wanted = bytes - received;
    chunks.push(chunk.subarray(0, wanted));
    if (chunk.length > wanted) body.unshift(chunk.subarray(wanted));
    if ((received += chunk.length) >= bytes) break;
  }
  return parseJson(Buffer.concat(chunks).toString());
}
