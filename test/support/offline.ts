// A network namespace with only loopback, in which the test's own servers are all that can be reached.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { connect, type Server } from 'node:net';
import { pipeline } from 'node:stream';
import { onTestFinished } from './teardown.ts';

const UNSHARE = ['-n', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];

/** The words that run a command in a new namespace. There are none where the machine allows none. */
export const inOwnNetwork = () =>
  spawnSync('unshare', [...UNSHARE, 'true']).status === 0 ? ['unshare', ...UNSHARE] : [];

/** Listens inside on each port that it is sent, and hands the socket out. */
const KEEPER = `process.on('message', (port) => {
  const server = require('node:net').createServer().listen(port, '127.0.0.1', () => process.send(port, server, () => server.close()));
});
process.send('inside');`;

/** Gives the words that put a command inside. There are none where the machine allows no namespace. */
export async function offlineExcept(ports: number[]): Promise<string[]> {
  if (inOwnNetwork().length === 0) return [];
  const keeper = spawn('unshare', [...UNSHARE, process.execPath, '-e', KEEPER], {
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  onTestFinished(() => void keeper.kill());
  // Until then it is still in the machine's own network.
  await once(keeper, 'message');
  for (const port of ports) {
    keeper.send(port);
    const [, server] = (await once(keeper, 'message')) as [number, Server];
    server.on('connection', (socket) => pipeline(socket, connect(port, '127.0.0.1'), socket, () => {}));
    onTestFinished(() => void server.close());
  }
  return ['nsenter', `--net=/proc/${keeper.pid}/ns/net`];
}
