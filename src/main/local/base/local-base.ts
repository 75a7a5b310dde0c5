import { oneAtATime } from '../../../shared/one-at-a-time.ts';
import { listenOnLoopback, type PortChoice } from '../../platform/http/listen.ts';
import { lockChain } from '../chain-lock.ts';
import { JsonRpcError, jsonRpcApp, methodIn, type Methods } from '../json-rpc.ts';
import { type AdminCall, type BaseFunds, fundingCalls } from './admin.ts';
import { createBlocks } from './blocks.ts';
import type { State } from './state.ts';
import { openBaseStore } from './store.ts';

interface LocalBaseOptions {
  directory: string;
  port: PortChoice;
  /** Milliseconds since 1970. */
  now?: () => number;
}

interface Evm {
  state: State;
  methods: Methods;
}

export type LocalBase = Awaited<ReturnType<typeof startLocalBase>>;

/** Serves the JSON-RPC of the Base chain kept in `directory`, or of a new one. The EVM loads at the first call. */
export async function startLocalBase({ directory, port, now = Date.now }: LocalBaseOptions) {
  await using opening = new AsyncDisposableStack();
  opening.use(lockChain(directory, 'base.lock'));
  const store = openBaseStore(directory, Math.floor(now() / 1000));
  opening.defer(() => store.close());
  const blocks = createBlocks(store, now);

  let running: Evm | undefined;
  /** One task at a time, so that nobody sees a transaction that has run and is not yet on disk. */
  const serially = oneAtATime();
  opening.defer(() => serially(() => undefined));

  async function load() {
    const [{ createState }, { baseMethods }] = await Promise.all([
      import('./state.ts'),
      import('./methods.ts'),
    ]);
    const state = await createState(store);
    return { state, methods: baseMethods(blocks, state) };
  }

  const withEvm = (task: (evm: Evm) => unknown) =>
    serially(async () => {
      try {
        running ??= await load();
        await running.state.catchUp();
        return await task(running);
      } catch (error) {
        // After a failed write the EVM is ahead of the disk, so it is made again.
        if (!(error instanceof JsonRpcError)) running = undefined;
        throw error;
      }
    });

  const ask = (name: string, params: unknown) => withEvm(({ methods }) => methodIn(methods)(name, params));
  const listener = await listenOnLoopback(jsonRpcApp(ask), port);
  opening.defer(() => listener.close());
  const opened = opening.move();

  function administer(calls: AdminCall[], isWanted = () => true): Promise<void> {
    return serially(() =>
      store.atomically(() => {
        if (!isWanted()) return;
        for (const call of calls) store.append({ ...blocks.next(), admin: JSON.stringify(call) });
      }),
    );
  }

  return {
    url: listener.url,
    /** The hash of block 0, which tells this chain from every other that poses as Base Sepolia. */
    chainId: blocks.hashOf(0),
    /** A JSON-RPC call without HTTP. */
    ask,
    /** Sends a call as the administrator, and gives its hash. Throws, with nothing sent, if it would revert. */
    relay: (call: AdminCall) => withEvm(({ state }) => state.relay(blocks.next(), call)),
    /** Mints play money for a wallet. */
    fund: (address: string, funds: BaseFunds) => administer(fundingCalls(address, funds)),
    /** The same, unless this has funded the address before, in any run. */
    fundOnce: (address: string, funds: BaseFunds) =>
      administer(fundingCalls(address, funds), () => store.markFunded(address)),
    /** Makes a call as USDC's owner, such as to block an address. */
    administer: (call: AdminCall) => administer([call]),
    /** Makes empty blocks in no time, at the same cost for any number. */
    skipBlocks: (count: number) => serially(() => store.append(blocks.next(count))),
    /** Replaces the newest `depth` blocks with ones that lack their signed transactions, and gives those. */
    reorg: (depth: number) =>
      serially(() => {
        const common = blocks.tip() - depth;
        blocks.forkAbove(common);
        running = undefined;
        return store.dropSigned(common);
      }),
    close: () => opened.disposeAsync(),
  };
}
