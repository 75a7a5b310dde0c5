// Sign-in-with-x: a seller that knows which wallet is asking may serve a job or credit that it has paid for.
import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import { quoted } from '../../../shared/quoted.ts';
import type { SignIn, SignInAsk } from '../../core/gate/sign-in.ts';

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
function readSignInOffer(extension: unknown, url: URL): SignInAsk & { chainIds: string[] } {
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
  const now = Date.now();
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

interface Answer {
  status: number;
  /** The seller's 402, if it is one. */
  quote: { accepts: unknown[]; extensions?: Record<string, unknown> | null } | null;
}

/** Some sellers hide another wallet's job behind a 404. */
const OTHER_WALLET = [401, 402, 403, 404];
const NOT_A_CUSTOMER = [401, 402, 403];

/**
 * If an answer offers a sign-in, makes the request again with one. Gives what the seller then served, or else a quote
 * to pay. Throws only if the seller takes no payment.
 */
export async function answerToSignIn<Heard extends Answer>(
  first: Heard,
  ask: (proof?: string) => Promise<Heard>,
  { url, signIn }: { url: URL; signIn: SignIn },
): Promise<Heard> {
  const offerIn = ({ quote }: Answer) => quote?.extensions?.[SIGN_IN];
  if (offerIn(first) === undefined) return first;
  const canPay = Boolean(first.quote?.accepts.length);

  /** Null if we will not sign, and can pay instead. */
  const unlessRefused = <Result>(work: () => Promise<Result>) =>
    work().catch((error: unknown) => {
      if (canPay && error instanceof GovernorError) return null;
      throw error;
    });
  const chains = await unlessRefused(async () => {
    const { chainIds } = readSignInOffer(offerIn(first), url);
    const ours = await signIn.chainsAmong(chainIds, url.href);
    if (ours.length > 0) return ours;
    throw signInRefused(`only on ${quoted(chainIds.join(', '))}, where no wallet is on`);
  });

  let [latest, offering] = [first, first];
  for (const chainId of chains ?? []) {
    // A nonce is good for one sign-in.
    if (offerIn(latest) === undefined) offering = await ask();
    if (offerIn(offering) === undefined) return offering;
    const offer = offerIn(offering);
    const proof = await unlessRefused(async () => signIn.prove(chainId, readSignInOffer(offer, url)));
    if (proof === null) return offering;
    latest = await ask(proof);
    if (!OTHER_WALLET.includes(latest.status)) return latest;
    if (offerIn(latest) !== undefined) offering = latest;
  }
  if (latest.quote?.accepts.length) return latest;
  if (canPay && NOT_A_CUSTOMER.includes(latest.status)) return offering;
  if (latest.quote) throw signInRefused('did not accept ours');
  return latest;
}
