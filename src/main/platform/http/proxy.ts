// Tunnels through the proxy that the environment names. The client library shares this file, so it imports only Node.
// Every request is tunnelled, so the proxy's credentials are never among the headers that a server gets.
import { Agent, request as requestInClear } from 'node:http';
import { BlockList, isIP, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { safeCause } from '../../../shared/connection-causes.ts';
import { USER_AGENT } from './user-agent.ts';

/** This is less than the 10 s that callers allow for connecting, so that the error names a silent proxy as the cause. */
const TUNNEL_MS = 8_000;
const THIS_MACHINE = ['localhost', '127.0.0.0/8', '::1', '0.0.0.0', '::'];

/** The message completes "It could not be reached: …", and holds no credentials. */
export class ProxyFailure extends Error {}

const bare = (hostname: string) => hostname.replace(/^\[|\]$|\.$/g, '');
const portOf = (url: URL) => url.port || (url.protocol === 'https:' ? '443' : '80');
const nameOf = (proxy: URL) => `the proxy at ${proxy.hostname}:${portOf(proxy)}`;

/** Lower case wins, as in curl. */
function variable(...names: string[]): { name?: string; value: string } {
  const name = names.flatMap((one) => [one, one.toUpperCase()]).find((one) => process.env[one]?.trim());
  return { name, value: process.env[name ?? '']?.trim() ?? '' };
}

/** An entry of NO_PROXY is `*`, a name with its subdomains, an address or a CIDR range. It may have a port. */
function isListed(url: URL, entry: string): boolean {
  const [, listed = entry, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (port !== undefined && port !== portOf(url)) return false;
  const [host, [pattern = '', bits]] = [bare(url.hostname), listed.split('/').map(bare)];
  if (pattern === '*') return true;
  if (!isIP(host)) return `.${host}`.endsWith(pattern.replace(/^(\*?\.)?/, '.'));

  const familyOf = (address: string) => (isIP(address) === 6 ? 'ipv6' : 'ipv4');
  const mostBits = isIP(pattern) === 6 ? 128 : 32;
  if (!isIP(pattern) || !/^\d+$/.test(bits ?? '0') || Number(bits) > mostBits) return false;
  const range = new BlockList();
  range.addSubnet(pattern, Number(bits ?? mostBits), familyOf(pattern));
  return range.check(host, familyOf(host));
}

/** Null for a direct connection. Throws `ProxyFailure` for a setting that cannot be used, rather than go round it. */
export function proxyFor(url: URL): URL | null {
  const { name, value } = variable(url.protocol === 'https:' ? 'https_proxy' : 'http_proxy', 'all_proxy');
  if (name === undefined) return null;
  const direct = [
    ...THIS_MACHINE,
    ...(variable('no_proxy')
      .value.toLowerCase()
      .match(/[^\s,]+/g) ?? []),
  ];
  if (direct.some((entry) => isListed(url, entry))) return null;

  const text = value.includes('://') ? value : `http://${value}`;
  const proxy = URL.canParse(text) ? new URL(text) : null;
  // With a bare / ? or # in the password, the credentials would be read as the host, and then be shown.
  if (proxy && /^https?:$/.test(proxy.protocol) && proxy.pathname + proxy.search + proxy.hash === '/')
    return proxy;
  throw new ProxyFailure(
    `the proxy in ${name} must look like http://USER:PASSWORD@HOST:PORT, with any special character of the password percent-encoded`,
  );
}

/** For a failure's message: " through the proxy at HOST:PORT", or nothing. */
export function throughProxy(url: URL): string {
  try {
    const proxy = proxyFor(url);
    return proxy ? ` through ${nameOf(proxy)}` : '';
  } catch {
    return '';
  }
}

function refusal(status: number, hadCredentials: boolean): string {
  if (status === 407)
    return `${hadCredentials ? 'refused its user name and password' : 'needs a user name and password'} (HTTP 407)`;
  return `${status >= 500 ? 'could not connect to it' : 'does not allow it'} (HTTP ${status})`;
}

/** A socket that leads to the URL's host. Throws `ProxyFailure`, which never quotes what the proxy said. */
export async function openTunnel(proxy: URL, url: URL): Promise<Socket> {
  const request = proxy.protocol === 'https:' ? (await import('node:https')).request : requestInClear;
  const [target, host] = [`${url.hostname}:${portOf(url)}`, bare(proxy.hostname)];
  const hasCredentials = proxy.username !== '' || proxy.password !== '';
  const credentials = Buffer.from(unescape(`${proxy.username}:${proxy.password}`)).toString('base64');
  const options = {
    host,
    port: portOf(proxy),
    // Without this, the proxy's certificate would be checked against the Host header.
    servername: isIP(host) ? '' : host,
    method: 'CONNECT',
    path: target,
    headers: {
      host: target,
      connection: 'keep-alive',
      'user-agent': USER_AGENT,
      ...(hasCredentials && { 'proxy-authorization': `Basic ${credentials}` }),
    },
    agent: false,
  };

  return new Promise((resolve, reject) => {
    const fail = (problem: string) => reject(new ProxyFailure(`${nameOf(proxy)} ${problem}`));
    const asking = request(options);
    const deadline = setTimeout(() => {
      fail(`did not answer within ${TUNNEL_MS / 1000} s`);
      asking.destroy();
    }, TUNNEL_MS);
    asking
      .on('connect', ({ statusCode = 0 }, socket) => {
        if (statusCode >= 200 && statusCode < 300) return resolve(socket.setNoDelay());
        socket.destroy();
        fail(refusal(statusCode, hasCredentials));
      })
      .on('error', (error) => fail(`failed (${safeCause(error)})`))
      .on('close', () => clearTimeout(deadline))
      .end();
  });
}

/**
 * These are the settings of Node's global agents. Those are not used, because NODE_USE_ENV_PROXY makes them proxy
 * loopback too.
 */
const KEPT_ALIVE = { keepAlive: true, timeout: 5_000 };
const agents = new Map<string, Agent>();

/** Returns an agent for Node's HTTP client. Only https is tunnelled, because plain http is allowed only on loopback. */
export async function agentFor(url: URL): Promise<Agent> {
  const known = agents.get(url.origin);
  if (known) return known;
  const agent = new (url.protocol === 'https:' ? (await import('node:https')).Agent : Agent)(KEPT_ALIVE);
  const connect = agent.createConnection.bind(agent);
  if (url.protocol === 'https:') {
    agent.createConnection = (options, done) => {
      const open = async () => {
        const proxy = proxyFor(url);
        return connect({ ...options, ...(proxy && { socket: await openTunnel(proxy, url) }) });
      };
      // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- Node's type wants a socket with an error too
      const answer = done as (error: unknown, socket?: unknown) => void;
      open().then((socket) => answer(null, socket), answer);
      return undefined;
    };
  }
  agents.set(url.origin, agent);
  return agent;
}
