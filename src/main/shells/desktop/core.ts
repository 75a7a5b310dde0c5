// The core and its HTTP API, or a server in their place, held so that they can be reopened under windows that stay open.
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import { ok, type Reply } from '../../../shared/reply.ts';
import type { Restored, RestorePreview, RestoreSecrets } from '../../../shared/restore.ts';
import type { Keychain } from '../../core/custody/custody.ts';
import { openGovernor, type Side } from '../../governor.ts';
import { createLog } from '../../platform/log/log.ts';
import { type Dispatch, replyToFailure } from '../../platform/operations/dispatch.ts';
import { type RemoteConfig, readRemoteConfig } from '../remote/config.ts';
import { openRemoteCore, type RemoteCore } from '../remote/remote-core.ts';
import { serve } from '../server/serve.ts';
import { assertOnSqlite } from '../../platform/settings/database-url.ts';
import type { Settings } from '../../platform/settings/settings.ts';
import type { OnUpgrade } from '../../platform/storage/database.ts';
import type { PaidOrder } from '../../features/vendor/views.ts';
import { isDamageTo } from './damage.ts';
import { createDatabaseChoice } from './database-choice.ts';
import { createServerChoice } from './server-choice.ts';

interface CoreOptions {
  portWasChosen: boolean;
  /** A core that does not open is then no failure: a backup can still be restored, and a key exported. */
  isRecovering: boolean;
  keychain: Keychain;
  onChange: (side: Side) => void;
  onOrder: (order: PaidOrder) => void;
  onUpgrade: OnUpgrade;
}

/** It costs about as much as the rest of the start, so the window goes first. Whatever needs it sooner starts it. */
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
    // After a restore, agents find it where it was.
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

  /** A server stands in for the core, and no ledger is opened here. */
  function startRemote(remoteConfig: RemoteConfig) {
    const governor = openRemoteCore(remoteConfig, settings.dataDir, () => onChange('buyer'));
    const opened = new AsyncDisposableStack();
    opened.defer(() => governor.close());
    remote = governor;
    return { governor, api: { url: remoteConfig.url }, opened };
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
  const stop = () =>
    running.then(
      ({ opened }) => opened.disposeAsync(),
      () => {},
    );

  /** The core is reopened whether or not `between` succeeds. */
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
          return (await import('../../features/team/without-ledger.ts')).exportWithoutLedger(
            settings,
            input,
            failure,
          );
        },
      )
      .catch(asReply);

  async function restoring() {
    if (remote)
      throw new GovernorError(
        'FORBIDDEN',
        "A server's ledger is restored at the server, while it is stopped.",
      );
    assertOnSqlite(settings);
    return import('../../features/backup/restore/restore.ts');
  }

  return {
    dispatch,
    apiUrl: async () => (await running).api.url,
    wake: () =>
      void running.then(
        ({ governor }) => governor.wake(),
        () => {},
      ),
    close: stop,
    database: createDatabaseChoice({ settings, reopen, asReply }),
    server: createServerChoice({ dataDir: settings.dataDir, remote: () => remote, reopen, asReply }),

    damage: () =>
      running.then(
        () => null,
        (failure: unknown) => (isDamageTo(settings.dataDir, failure) ? messageOf(failure) : null),
      ),
    previewRestore: (folder: string, secrets: RestoreSecrets): Promise<Reply<RestorePreview>> =>
      restoring()
        .then(({ previewRestore }) => previewRestore(settings.dataDir, folder, secrets))
        .then((preview) => ok(preview), asReply),
    /** It is prepared again with the core closed, so that it has what was paid while the preview was read. */
    restore: (folder: string, secrets: RestoreSecrets): Promise<Reply<Restored>> =>
      restoring().then(
        ({ restoreBackup }) => reopen(() => restoreBackup(settings.dataDir, folder, secrets)),
        asReply,
      ),
  };
}
