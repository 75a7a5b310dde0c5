// Who can reach a server, and which of their requests it takes.
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { isIPv6 } from 'node:net';
import { badSetting, messageOf } from '../../../shared/errors.ts';

export interface Exposure {
  /** The address to listen on. Any but loopback needs `tls` or `behindProxy`. */
  host: string;
  /** The https origin that clients use. Needed behind a proxy, and when `host` is every address. */
  publicUrl?: string;
  /** In PEM. */
  tls?: { cert: string; key: string };
  /** Only a proxy reaches the port. It ends TLS, keeps Host, and sets X-Forwarded-Proto and X-Forwarded-For. */
  behindProxy?: boolean;
}

export const ON_LOOPBACK: Exposure = { host: '127.0.0.1' };

const isLoopback = (host: string) => ['127.0.0.1', 'localhost', '::1'].includes(host);

export function checkExposure({ host, publicUrl, tls, behindProxy }: Exposure): void {
  if (!tls && !behindProxy && (!isLoopback(host) || publicUrl !== undefined)) {
    throw badSetting(
      'Other machines would reach it unencrypted. Give --tls-cert and --tls-key, or --behind-proxy if a proxy in front ends TLS.',
    );
  }
  if (publicUrl === undefined) {
    if (behindProxy || ['0.0.0.0', '::'].includes(host))
      throw badSetting(
        'Give the address that clients use, such as --public-url https://governor.example.com',
      );
    return;
  }
  const url = URL.parse(publicUrl);
  if (url?.protocol !== 'https:' || url.href !== `${url.origin}/`)
    throw badSetting('The public URL must be https, with no path, query or password.');
}

/** The origins at which clients may reach the server. The first is the one to advertise. */
export function originsOf({ host, publicUrl, tls }: Exposure, port: number): [URL, ...URL[]] {
  if (publicUrl !== undefined) return [new URL(publicUrl)];
  const at = (name: string) => new URL(`${tls ? 'https' : 'http'}://${name}:${port}`);
  const own = at(isIPv6(host) ? `[${host}]` : host);
  return isLoopback(host) && host !== 'localhost' ? [own, at('localhost')] : [own];
}

/**
 * Returns why a request is refused, or null. Host reveals DNS rebinding, and Origin or Sec-Fetch-Site reveals a
 * web page.
 */
export function refusalOf({ headers }: IncomingMessage, exposure: Exposure, origins: URL[]): string | null {
  const named = headers.host?.toLowerCase();
  const own = origins.find(
    ({ host, protocol }) => named === host || named === `${host}:${protocol === 'https:' ? 443 : 80}`,
  );
  if (!own) return `The Host header must be ${origins.map(({ host }) => host).join(' or ')}.`;
  if (exposure.behindProxy && lastOf(headers['x-forwarded-proto'])?.toLowerCase() !== 'https')
    return `Use ${own.origin}. The proxy must say that it was reached by TLS, with X-Forwarded-Proto: https.`;
  if (
    (headers.origin !== undefined && headers.origin !== own.origin) ||
    headers['sec-fetch-site'] === 'cross-site' ||
    headers['sec-fetch-site'] === 'same-site'
  ) {
    return 'Requests from a web page on another Origin are refused. Call from a program instead.';
  }
  return null;
}

/** Only the last value comes from the proxy. The client could have written those before it. */
function lastOf(header: string | string[] | undefined): string | undefined {
  return header?.toString().split(',').at(-1)?.trim();
}

export function readTls(certPath: string, keyPath: string): Exposure['tls'] {
  try {
    return { cert: readFileSync(certPath, 'utf8'), key: readFileSync(keyPath, 'utf8') };
  } catch (error) {
    throw badSetting(`A TLS file cannot be read: ${messageOf(error)}`);
  }
}
