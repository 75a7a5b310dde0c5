import { callWithRetries } from '../client/calls.ts';
import { canonicalName } from '../main/platform/operations/dispatch.ts';
import type { Call } from '../main/platform/operations/operation.ts';
import {
  configOfService,
  forRole,
  type RemoteConfig,
  readRemoteConfig,
} from '../main/shells/remote/config.ts';
import { findOwner, type Owner } from '../main/shells/server/owner-file.ts';
import { isolationOf } from '../main/platform/storage/isolation.ts';
import type { Settings } from '../main/platform/settings/settings.ts';
import { vendorDirectory } from '../main/features/vendor/directory.ts';
import { refused, type Reply } from '../shared/reply.ts';
import { catalogue } from './catalogue.ts';
import { printUpgrade } from './terminal.ts';

export interface Connection {
  call(name: string, input: object, call: Omit<Call, 'caller'>): Promise<Reply>;
  close(): Promise<void>;
}

/** Uses the server that this machine operates, or the running app that owns the data directory, or else runs the same core here. */
export async function connect(settings: Settings, create: boolean, firstCall: string): Promise<Connection> {
  if (roleFor(firstCall) === 'vendor') return toVendor(settings);
  const remoteConfig = readRemoteConfig(settings.dataDir);
  if (remoteConfig) return remote(remoteConfig, settings.dataDir);
  const owner = findOwner(settings.dataDir);
  if (owner) return viaOwner(owner);
  if (firstCall !== 'export_wallet') return local(settings, create);
  return local(settings, false).catch((failure: unknown) => vaultOnly(settings, failure));
}

const declared = (name: string) => catalogue.find((operation) => operation.name === canonicalName(name));

/** Whoever runs the CLI is both the operator and the vendor. */
export const roleFor = (name: string) => (declared(name)?.roles.includes('vendor') ? 'vendor' : 'operator');

async function local(settings: Settings, create: boolean): Promise<Connection> {
  const { openGovernor } = await import('../main/governor.ts');
  const governor = await openGovernor(settings, { isDaemon: false, create, onUpgrade: printUpgrade });
  return {
    async call(name, input, call) {
      if (name === 'unlock') {
        return refused(
          'APP_UNREACHABLE',
          'Governor is not running, so there is nothing to keep unlocked. Start the app or `governor serve` first.',
        );
      }
      // No app has been reconciling, so old holds are resolved first, which may free their funds.
      if (declared(name)?.effect === 'spend')
        await governor.dispatch('reconcile', {}, { caller: { role: 'operator' } });
      return governor.dispatch(name, input, { ...call, caller: { role: 'operator' } });
    },
    close: governor.close,
  };
}

/** The operator must be able to export their key even when the core cannot open. */
async function vaultOnly(settings: Settings, failure: unknown): Promise<Connection> {
  const { exportWithoutLedger } = await import('../main/features/team/without-ledger.ts');
  return { call: (_name, input) => exportWithoutLedger(settings, input, failure), close: async () => {} };
}

/** Prefers the isolated service, a standalone vendor, and then the app. If none runs, it opens the vendor here. */
async function findVendor(settings: Settings): Promise<Connection> {
  const isolation = isolationOf(settings.dataDir);
  if (isolation) return remote(configOfService(isolation), settings.dataDir);
  const owner = findOwner(vendorDirectory(settings.dataDir)) ?? findOwner(settings.dataDir);
  return owner ? viaOwner(owner) : vendorHere(settings);
}

async function toVendor(settings: Settings): Promise<Connection> {
  const connection = await findVendor(settings);
  // The vendor's passphrase is a field of the input, and never goes where the operator's does.
  return {
    ...connection,
    call: (name, input, { passphrase, signal }) =>
      connection.call(name, passphrase === undefined ? input : { ...input, passphrase }, { signal }),
  };
}

async function vendorHere(settings: Settings): Promise<Connection> {
  const { openVendorAlone } = await import('../main/vendor-alone.ts');
  const { dispatch, close } = openVendorAlone(settings, { isDaemon: false });
  return { call: (name, input) => dispatch(name, input, { caller: { role: 'vendor' } }), close };
}

function viaOwner({ port, tokens }: Owner): Connection {
  const url = new URL(`http://127.0.0.1:${port}`);
  return {
    // A call is not retried, because another program may take the port once the app has gone.
    call: (name, input, call) =>
      callWithRetries({ url, token: tokens[roleFor(name)] }, name, input, { ...call, retries: 0 }).catch(
        asInterruption(call.signal),
      ),
    close: async () => {},
  };
}

async function remote(remoteConfig: RemoteConfig, dataDir: string): Promise<Connection> {
  const { callRemote } = await import('../main/shells/remote/calls.ts');
  return {
    call: (name, input, call) =>
      callRemote({ remoteConfig: forRole(remoteConfig, roleFor(name)), dataDir }, name, input, call).catch(
        asInterruption(call.signal),
      ),
    close: async () => {},
  };
}

const asInterruption = (signal: AbortSignal | undefined) => (error: unknown) => {
  if (!signal?.aborted) throw error;
  return refused('APP_UNREACHABLE', 'Interrupted. It may have acted: check before you repeat the command.');
};
