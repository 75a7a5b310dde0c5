// Sign-in-with-x: a seller that knows which wallet is asking may serve a job or credit that it has paid for.
import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import type { SignInAsk } from '../../core/gate/sign-in.ts';

export const SIGN_IN = 'sign-in-with-x';

/** Sellers accept a sign-in for this long, and it is as far as their clock may be from ours. */
const LIFETIME_MS = 5 * 60_000;

const line = z.string().regex(/^[^\p{C}\p{Zl}\p{Zp}]*$/u);
const time = z.iso.datetime({ offset: true }).transform(Date.parse);

const offerSchema = z.object({
  info: z.object({
    domain: line,
    uri: line,
    version: z.literal('1'),
    nonce: z.string().regex(/^[A-Za-z0-9]{8,128}$/),
    issuedAt: time,
    expirationTime: time.nullish(),
    statement: line.nullish(),
    resources: z.array(line).max(100).nullish(),
  }),
  supportedChains: z.array(z.object({ chainId: z.string() }).catch({ chainId: '' })).max(100),
});

export const signInRefused = (cause: string) =>
  new GovernorError('SIGN_IN_FAILED', `The seller asks for a sign-in, but ${cause}. Nothing was paid.`);

/** What to sign for a request to this URL, and on which chains. Throws SIGN_IN_FAILED if the offer is for anything else. */
export function readSignInOffer(
  extension: unknown,
  url: URL,
  now = Date.now(),
): SignInAsk & { chainIds: string[] } {
  const { data, error } = offerSchema.safeParse(extension);
  if (!data)
    throw signInRefused(
      `its ${String(error.issues[0]?.path.findLast((key) => typeof key === 'string') ?? 'offer')} is missing or malformed`,
    );
  const { domain, uri, resources, nonce, issuedAt, expirationTime } = data.info;
  if (
    domain !== url.host ||
    [uri, ...(resources ?? [])].some((named) => URL.parse(named)?.origin !== url.origin)
  )
    throw signInRefused('names a site other than its own');
  const expiresAt = Math.min(expirationTime ?? Infinity, Math.min(issuedAt, now) + LIFETIME_MS);
  if (expiresAt <= now || issuedAt > now + LIFETIME_MS) throw signInRefused("its time is not this machine's");
  // The query may hold the buyer's credentials, and a sign-in is journalled.
  return {
    url: url.origin + url.pathname,
    nonce,
    issuedAt,
    expiresAt,
    chainIds: data.supportedChains.map(({ chainId }) => chainId),
  };
}
