import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { askPassphrase } from '../../client/authority.ts';
import { call, dataOf, useAction, useOperation } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { OperationButton } from '../../ui/operation-button.tsx';
import { useServer } from '../bridge.ts';
import { useNetworks } from '../networks.tsx';
import { FreezeBanner } from './freeze-banner.tsx';

export function UnlockButton({ small }: { small?: boolean }) {
  return (
    <Button small={small} onClick={() => void askPassphrase('PASSPHRASE_REQUIRED')}>
      Unlock
    </Button>
  );
}

/** There are two locks. Unlocked controls may loosen limits, and an unlocked wallet lets agents pay. */
function Locks({ lockWallet }: { lockWallet: () => void }) {
  const custody = useOperation('get_custody', {}).data;
  if (!custody) return null;
  if (!custody.passphrase_set)
    return <span className="lamp neutral muted">No passphrase: play money only</span>;
  const attended = custody.control_room_unlocked_until !== null;
  // On a server with several instances, one may be unlocked while another is not.
  if (!custody.signing_unlocked && !attended) {
    return (
      <div className="row">
        <span className="lamp neutral">Controls and wallet locked</span>
        <UnlockButton small />
      </div>
    );
  }
  return (
    <>
      <div className="row">
        <span className={`lamp ${attended ? 'warning' : 'neutral'}`}>
          Controls {attended ? 'unlocked' : 'locked'}
        </span>
        {attended ? (
          <OperationButton
            small
            title="Agents go on paying"
            about="the controls"
            operation="lock"
            input={{ keep_signing: true }}
          >
            Lock
          </OperationButton>
        ) : (
          <UnlockButton small />
        )}
      </div>
      {!custody.signing_unlocked ? (
        <span className="lamp neutral">Wallet locked</span>
      ) : (
        <div className="row">
          <span className="lamp good">Wallet unlocked</span>
          <Button
            about="the wallet"
            small
            title="Agents stop paying with test and real money"
            onClick={lockWallet}
          >
            Lock
          </Button>
        </div>
      )}
    </>
  );
}

export function StatusBar({ children }: { children: ReactNode }) {
  const attention = useOperation('get_attention', {});
  const frozen = attention.data?.freeze;
  const freeze = useAction('freeze');
  const walletLock = useMutation({
    async mutationFn() {
      const reply = await call('lock', {});
      return { custody: dataOf(reply), caveat: reply.message };
    },
  });
  const networks = useNetworks();
  const server = useServer().data;
  return (
    <section aria-label="Locks and freeze">
      <div className="status-bar">
        <div className="row">
          {!server && (
            <a className="badge neutral" href="#settings" title="Programs that run as you can reach the keys">
              Not isolated
            </a>
          )}
          {server?.isIsolated && (
            <a className="badge good" href="#settings" title="Governor runs as a user of its own">
              Isolated
            </a>
          )}
          {server && !server.isIsolated && (
            <span className="badge neutral" title="The server that this window operates">
              Server: {new URL(server.url).host}
            </span>
          )}
          {/* Some pages are drawn from this computer's copies, and would look as if all were well. */}
          {attention.isError && (
            <a className="lamp bad" href="#inbox">
              The ledger cannot be read
            </a>
          )}
          <Locks lockWallet={() => walletLock.mutate()} />
          {networks.includes('mainnet') && <span className="badge real">Real money is on</span>}
        </div>
        {children}
        <Button
          look="danger"
          title="Stops all signing at once, on every network"
          disabled={Boolean(frozen)}
          onClick={() => freeze.mutate({})}
        >
          {frozen ? 'Frozen' : 'Freeze spending'}
        </Button>
      </div>
      <ErrorNotice
        title={`Spending was not frozen. ${server ? 'Try again, or stop the server.' : 'Lock the wallet, or quit.'}`}
        error={frozen ? null : freeze.error}
      />
      <ErrorNotice title="The wallet was not locked" error={walletLock.error} />
      {walletLock.data?.caveat && (
        <Notice
          tone="warning"
          action={
            <Button small onClick={() => walletLock.reset()}>
              Dismiss
            </Button>
          }
        >
          {walletLock.data.caveat}
        </Notice>
      )}
      {frozen && <FreezeBanner freeze={frozen} />}
    </section>
  );
}
