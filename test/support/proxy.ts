// A company's network on loopback: a CONNECT proxy, and hosts under .test that only it can find.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { type AddressInfo, connect, type Server, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { createServer as createTlsServer, getCACertificates, setDefaultCACertificates } from 'node:tls';
import { generate } from 'selfsigned';
import { onTestFinished, vi } from 'vitest';

export const PROXY_PASSWORD = 'p@ss/word 42';
const USER = 'ada';
export const PROXY_TOKEN = btoa(`${USER}:${PROXY_PASSWORD}`);

async function listen(server: Server): Promise<number> {
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return (server.address() as AddressInfo).port;
}

/** This process trusts it until the test ends. */
export async function trustedCertificate(name: string) {
  const { cert, private: key } = await generate([{ name: 'commonName', value: name }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions: [{ name: 'subjectAltName', altNames: [{ type: 2, value: name }] }],
  });
  const trusted = getCACertificates();
  setDefaultCACertificates([...trusted, cert]);
  onTestFinished(() => setDefaultCACertificates(trusted));
  return { cert, key };
}

/** Sets HTTPS_PROXY until the test ends. The proxy wants credentials, and connects only to what was published. */
export async function startProxy({ isSecure = false } = {}) {
  const ports = new Map<string, number>();
  const server = isSecure ? createSecureServer(await trustedCertificate('localhost')) : createServer();
  server.on('connect', ({ url = '', headers }, socket) => {
    proxy.tunnels.push(url);
    if (proxy.isSilent) return;
    const port = ports.get(url);
    // Error pages do repeat the request.
    const refuse = (status: number) => socket.end(`HTTP/1.1 ${status} No\r\n\r\n${JSON.stringify(headers)}`);
    if (headers['proxy-authorization'] !== `Basic ${PROXY_TOKEN}`) return refuse(407);
    if (port === undefined) return refuse(503);
    socket.write('HTTP/1.1 200 Connection established\r\n\r\n');
    pipeline(socket, connect(port, '127.0.0.1'), socket, () => {});
  });
  const place = `${isSecure ? 'localhost' : '127.0.0.1'}:${await listen(server)}`;

  const proxy = {
    place,
    url: `${isSecure ? 'https' : 'http'}://${USER}:${encodeURIComponent(PROXY_PASSWORD)}@${place}`,
    isSilent: false,
    /** Each HOST:PORT that it was asked for. */
    tunnels: [] as string[],
    /** All that each published host was sent. */
    heard: {} as Record<string, string>,

    /** Makes a loopback server known to the proxy as HOST:PORT. */
    route: (target: string, serverUrl: string) => void ports.set(target, Number(new URL(serverUrl).port)),

    /** Gives the URL of a loopback server as https://NAME. */
    async publish(name: string, serverUrl: string, certifiedName = name): Promise<string> {
      const { port, pathname } = new URL(serverUrl);
      proxy.heard[name] = '';
      const front = createTlsServer(await trustedCertificate(certifiedName), (socket) => {
        pipeline(socket, connect(Number(port), '127.0.0.1'), socket, () => {});
        socket.on('data', (bytes) => (proxy.heard[name] += bytes));
      });
      ports.set(`${name}:443`, await listen(front));
      return `https://${name}${pathname === '/' ? '' : pathname}`;
    },
  };
  vi.stubEnv('HTTPS_PROXY', proxy.url);
  onTestFinished(() => void vi.unstubAllEnvs());
  return proxy;
}
