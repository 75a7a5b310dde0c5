// The admin API of a standalone vendor. It has its own loopback port, which buyers never see.
import type { HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import { bearerAuth } from 'hono/bearer-auth';
import { GovernorError } from '../../../shared/errors.ts';
import { newToken } from '../../features/access/tokens.ts';
import { listenOnLoopback } from '../../platform/http/listen.ts';
import { replyToFailure } from '../../platform/operations/dispatch.ts';
import type { VendorAlone } from '../../vendor-alone.ts';
import { vendorDirectory } from '../../features/vendor/directory.ts';
import { claimOwnership } from './owner-file.ts';
import { readJson } from './read-json.ts';
import { respond } from './respond.ts';

/** Adds its cleanup to `opened`. */
export async function serveVendorAdmin(
  { dataDir, dispatch, log }: VendorAlone,
  opened: AsyncDisposableStack,
) {
  const token = newToken();
  const app = new Hono<{ Bindings: HttpBindings }>().post(
    '/v1/:operation',
    bearerAuth({ token }),
    async ({ env, req }) => {
      const reply = await readJson(env.incoming).then(
        (input) => dispatch(req.param('operation'), input, { caller: { role: 'vendor' } }),
        (error: unknown) => replyToFailure(error, log),
      );
      return respond(reply);
    },
  );
  const { port } = opened.adopt(await listenOnLoopback(app, { port: 0 }), (listener) => listener.close());

  const releaseOwnership = claimOwnership(vendorDirectory(dataDir), {
    port,
    tokens: { operator: '', vendor: token },
  });
  if (!releaseOwnership)
    throw new GovernorError('VENDOR_ELSEWHERE', `The vendor is already running on ${dataDir}.`);
  opened.defer(releaseOwnership);
}
