import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Service } from '../../../shared/commerce.ts';
import { GovernorError } from '../../../shared/errors.ts';
import type { Chain } from '../../../shared/networks.ts';
import { tryProcessLock } from '../../platform/storage/process-lock.ts';
import { BUILT_IN_PRODUCTS } from '../vendor/demo-products.ts';
import { pathOf } from '../vendor/offers.ts';
import type { Shop } from '../vendor/shop.ts';
import type { PaidOrder } from '../vendor/views.ts';
import { type Endpoints, findPublished, isAnswering, isPublished, publish } from './endpoints.ts';
import type { ServerOptions } from './servers.ts';
import { keepVendorPort, lastVendorPort } from './vendor-port.ts';

const LOCK_WAIT_MS = 30_000;
const LOCK_POLL_MS = 100;
/** Another process's servers are checked at most this often, as long as it publishes them. */
const ATTACHED_TRUST_MS = 500;

export interface LocalNetworkOptions extends Omit<ServerOptions, 'onVendorChange'> {
  /** True for a process that stays up, as the app and `serve` do. Others then use its servers. */
  isDaemon: boolean;
}

/** With the first chain's fields at the top. */
export type LocalNetworkInfo = Endpoints & Endpoints['chains'][string] & { services: Service[] };

/** The chains, the facilitator and the demo vendor of one data directory. */
export type LocalNetwork = ReturnType<typeof createLocalNetwork>;

interface Joined {
  info: LocalNetworkInfo;
  /** Null when another process runs the servers. */
  own: { vendor: Shop; opened: AsyncDisposableStack } | null;
}

/** The four ports after the API's. If that is 0, each server takes any free port. */
export function portsAfter(port: number): ServerOptions['ports'] {
  const beside = (offset: number) => ({ port: port && (port + offset) % 65_536, orAnyFree: true });
  return { vendor: beside(1), facilitator: beside(2), solana: beside(3), base: beside(4) };
}

/** Loads and opens nothing until first use, so that commands with no need of a chain start fast. */
export function createLocalNetwork(options: LocalNetworkOptions) {
  const directory = join(options.dataDir, 'local-network');
  const listeners = new Set<(paid?: PaidOrder) => void>();
  let joined: Joined | undefined;
  let joinedAtMs = 0;
  let joining: Promise<Joined> | undefined;
  let closed = false;

  const onVendorChange = (paid?: PaidOrder) => listeners.forEach((listener) => listener(paid));

  /** Null when another process holds the lock. */
  async function tryOwning(): Promise<Joined | null> {
    await using opened = new AsyncDisposableStack();
    if (!opened.use(tryProcessLock(join(directory, 'owner.lock')))) return null;
    // Endpoints left by an owner that crashed could otherwise lead others to this process unasked.
    publish(directory, null);
    const { startServers } = await import('./servers.ts');
    const port = lastVendorPort(directory);
    const ports = port === null ? options.ports : { ...options.ports, vendor: { port, orAnyFree: true } };
    const { endpoints, vendor } = await startServers({ ...options, ports, onVendorChange }, opened);
    keepVendorPort(directory, endpoints.vendorUrl, options.log);
    if (options.isDaemon) {
      publish(directory, endpoints);
      opened.defer(() => publish(directory, null));
    }
    return { info: infoOf(endpoints), own: { vendor, opened: opened.move() } };
  }

  async function tryAttaching(): Promise<Joined | null> {
    const endpoints = findPublished(directory);
    return endpoints && (await isAnswering(endpoints)) ? { info: infoOf(endpoints), own: null } : null;
  }

  async function ownOrAttach(): Promise<Joined> {
    const deadlineMs = performance.now() + LOCK_WAIT_MS;
    do {
      if (closed) throw new GovernorError('LOCAL_NETWORK_CLOSED', 'Governor is closing. Start it again.');
      const found = (await tryOwning()) ?? (await tryAttaching());
      if (found) return found;
      await sleep(LOCK_POLL_MS);
    } while (performance.now() < deadlineMs);
    throw new GovernorError(
      'LOCAL_NETWORK_BUSY',
      `Another Governor process has been using the local network in ${options.dataDir} for over ${LOCK_WAIT_MS / 1000} s. Wait for it to end, or run \`governor serve --local-chain\` so that all can share one.`,
    );
  }

  async function ensureJoined(): Promise<Joined> {
    if (joined?.own) return joined;
    if (joined && performance.now() - joinedAtMs < ATTACHED_TRUST_MS && isPublished(directory)) return joined;
    joining ??= ownOrAttach().finally(() => (joining = undefined));
    joined = await joining;
    joinedAtMs = performance.now();
    return joined;
  }

  async function nodeOf({ name, title }: Chain) {
    const running = (await ensureJoined()).info.chains[name];
    if (running) return { url: running.chainUrl, id: running.chainId };
    throw new GovernorError(
      'LOCAL_CHAIN_UNAVAILABLE',
      `The local ${title} chain cannot run here, as its engine did not load. It is built for macOS and Linux on x64 and arm64; on Windows, use WSL. The local Base and the sandbox still work.`,
    );
  }

  return {
    nodeOf,
    /** Whether this process has used the local network. */
    isJoined: () => joined !== undefined,

    /** Gives the address's new balance. */
    async fund(chain: Chain, address: string, amount: bigint, withCoin: boolean): Promise<bigint> {
      const { fundThrough } = await import('./fund.ts');
      return fundThrough(chain, (await nodeOf(chain)).url, address, amount, withCoin);
    },

    /** Starts the servers, or finds the process that runs them. Call it before each use: that process may have gone. */
    start: async () => (await ensureJoined()).info,

    /** Starts the servers if need be. Throws VENDOR_ELSEWHERE when another process runs them. */
    async vendor() {
      const { own, info } = await ensureJoined();
      if (own) return own.vendor;
      throw new GovernorError(
        'VENDOR_ELSEWHERE',
        `The vendor at ${info.vendorUrl} runs in another Governor process on ${options.dataDir}. Use that one, or stop it first.`,
      );
    },

    /** Calls back after each change to an order is on disk. The listener must not throw. */
    onVendorChange: (listener: (paid?: PaidOrder) => void) => void listeners.add(listener),

    async close() {
      closed = true;
      await joining?.catch(() => undefined);
      const own = joined?.own;
      joined = undefined;
      await own?.opened.disposeAsync();
    },
  };
}

function infoOf(endpoints: Endpoints): LocalNetworkInfo {
  const [first, ...others] = Object.values(endpoints.chains);
  if (!first) throw new Error('The local network has no chain.');
  const services = BUILT_IN_PRODUCTS.map((product): Service => ({
    id: `vendor-${product.id}`,
    network: 'local',
    description: product.description,
    payTo: first.vendorAddress,
    otherPayees: others.map(({ vendorAddress }) => vendorAddress),
    maxAmount: product.price,
    inputSchema: product.inputSchema,
    endpoint: { url: endpoints.vendorUrl + pathOf(product), method: 'POST', allowPrivate: true },
  }));
  return { ...endpoints, ...first, services };
}
