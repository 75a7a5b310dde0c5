// Holds the core and its HTTP API, or the connection to a remote server, and can reopen them while the windows or the operator's socket stay open.
import { messageOf } from '../../shared/errors.ts';
import { ok, type Reply } from '../../shared/reply.ts';
import type { Keychain } from '../core/custody/custody.ts';
import { openGovernor, type Side } from '../governor.ts';
import { createLog } from '../platform/log/log.ts';
import { type Dispatch, replyToFailure } from '../platform/operations/dispatch.ts';
import { readRemoteConfig, type RemoteConfig } from './remote/config.ts';
import { openRemoteCore, type RemoteCore } from './remote/remote-core.ts';
import { serve } from './server/serve.ts';
import type { Settings } from '../platform/settings/settings.ts';
import type { OnUpgrade } from '../platform/storage/database.ts';
import type { PaidOrder } from '../features/vendor/views.ts';
import { isDamageTo } from './damage.ts';

interface CoreOptions {
  portWasChosen: boolean;
  /** In recovery the core may fail to open. A backup can still be restored, and a key exported. */
  isRecovering: boolean;
  keychain?: Keychain;
  onChange: (side: Side) => void;
  onOrder: (order: PaidOrder) => void;
  onUpgrade: OnUpgrade;
}

/** The local network takes as long to start as everything else, so it starts after the window, or on first use. */
const LOCAL_NETWORK_DELAY_MS = 2_000;

export type Core = Awaited<ReturnType<typeof openCore>>;

export async function openCore(
  settings: Settings,
  { portWasChosen, isRecovering, keychain, onChange, onOrder, onUpgrade }: CoreOptions,
) {
  const asReply = (error: unknown) => replyToFailure(error, createLog(settings));
  let { port } = settings;

  async function start() {
    await using opening = new AsyncDisposableStack();
    const governor = opening.adopt(
      await openGovernor(settings, { isDaemon: true, keychain, onUpgrade }),
      (it) => it.close(),
    );
    const api = opening.adopt(await serve(governor, { port, orAnyFree: !portWasChosen }), (it) => it.close());
    // The same port is used on reopening, so that agents still find the API after a restore.
    port = api.port;
    // Payments under way finish and are answered before the connections close.
    opening.defer(governor.drain);
    opening.defer(governor.onChange(onChange));
    opening.defer(governor.onVendorOrder(onOrder));
    governor.log(`Governor serves agents at ${api.url}, with its data in ${settings.dataDir}.`, 'INFO');

    // The sandbox works without it, and the pages that need it say why it is missing.
    const startLocalNetwork = () =>
      void governor.startLocalNetwork().catch((error: unknown) => governor.log(messageOf(error)));
    opening.adopt(setTimeout(startLocalNetwork, LOCAL_NETWORK_DELAY_MS), clearTimeout);
    return { governor, api, opened: opening.move() };
  }

  const onUndone = () => void reopen(() => {});

  /** Connects to a remote server instead of opening a ledger here. */
  function startRemote(remoteConfig: RemoteConfig) {
    const governor = openRemoteCore(remoteConfig, settings.dataDir, { onChange, onOrder, onUndone });
    const opened = new AsyncDisposableStack();
    opened.defer(() => governor.close());
    remote = governor;
    return {
      governor,
      api: {
        get url() {
          return governor.state().url;
        },
      },
      opened,
    };
  }

  let remote: RemoteCore | null = null;
  async function open() {
    const remoteConfig = readRemoteConfig(settings.dataDir);
    remote = null;
    return remoteConfig ? startRemote(remoteConfig) : start();
  }

  /** Calls that arrive while the core is reopened wait here. If it could not be, they are told why. */
  let running = open();
  await (isRecovering ? running.catch(() => {}) : running);
  const whenOpen = (use: (core: Awaited<typeof running>) => void | Promise<void>) =>
    running.then(use, () => {});
  const stop = () => whenOpen(({ opened }) => opened.disposeAsync());

  /** Closes the core, runs `between`, and opens whichever core is then configured, even if `between` failed. */
  async function reopen<Data>(between: () => Data | Promise<Data>): Promise<Reply<Data>> {
    const changing = stop()
      .then(between)
      .then((data) => ok(data), asReply);
    running = changing.then(open);
    const reply = await running.then(() => changing, asReply);
    onChange('buyer');
    onChange('vendor');
    return reply;
  }

  const dispatch: Dispatch = (name, input, call) =>
    running
      .then(
        ({ governor }) => governor.dispatch(name, input, call),
        async (failure: unknown) => {
          if (name !== 'export_wallet' || call.caller.role !== 'operator') throw failure;
          const { exportWithoutLedger } = await import('../features/team/without-ledger.ts');
          return exportWithoutLedger(settings, input, failure);
        },
      )
      .catch(asReply);

  return {
    dispatch,
    apiUrl: async () => (await running).api.url,
    wake: () => void whenOpen(({ governor }) => governor.wake()),
    close: stop,
    settings,
    reopen,
    /** Opens the core again if it could not be opened. */
    retry: () => running.catch(() => reopen(() => {})),
    asReply,
    /** Null while the desktop runs its own core. */
    remote: () => remote,
    damage: () =>
      running.then(
        () => null,
        (failure: unknown) => (isDamageTo(settings.dataDir, failure) ? messageOf(failure) : null),
      ),
  };
}
