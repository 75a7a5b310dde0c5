import { useQueryClient } from '@tanstack/react-query';
import { Activity, type ReactNode, useEffect } from 'react';
import type { ServerState } from '../../../shared/bridge.ts';
import { Brand } from '../../ui/brand.tsx';
import { Button } from '../../ui/button.tsx';
import { Copyable } from '../../ui/copy.tsx';
import { Form } from '../../ui/form.tsx';
import { Facts } from '../../ui/layout.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { usePassphrase } from '../../ui/passphrase-fields.tsx';
import { controlRoom, useRequest, useServer } from '../bridge.ts';
import { LeaveButton } from './leave.tsx';

const TITLES = {
  connecting: 'Connecting',
  unreachable: 'The server cannot be reached',
  'signed-out': 'Sign in',
};

function SignIn({ url }: ServerState) {
  const [passphrase, field] = usePassphrase();
  const signIn = useRequest(() => controlRoom.signIn({ url, passphrase }));
  return (
    <Form onSubmit={() => signIn.mutate()}>
      <p>Until you sign in, this computer cannot freeze spending or tell you of approvals.</p>
      {field}
      <ErrorNotice error={signIn.error} />
      <div className="row end">
        <LeaveButton url={url} />
        <Button look="primary" type="submit" busy={signIn.isPending}>
          Sign in
        </Button>
      </div>
    </Form>
  );
}

function Waiting({ url, isIsolated, problem }: ServerState) {
  return (
    <>
      {problem !== null && (
        <>
          <Notice tone="bad">Cause: {problem}</Notice>
          <p>
            If it is running, agents go on spending within their caps, and you cannot freeze or approve from
            here. Governor tries again every few seconds.
          </p>
        </>
      )}
      {isIsolated && problem !== null && (
        <Copyable text="sudo systemctl restart governor" what="the command" />
      )}
      <div className="row end">
        {!isIsolated && <LeaveButton url={url} />}
        <Button look="primary" onClick={() => void controlRoom.retryServer()}>
          Try now
        </Button>
      </div>
    </>
  );
}

/** Hides the window while the server is away, so that no stale figure shows. Typed text is kept until it is back. */
export function ServerGate({ children }: { children: ReactNode }) {
  const { data: server } = useServer();
  const client = useQueryClient();
  const ledger = server === undefined ? undefined : (server?.url ?? 'own');
  // Data from one ledger must never be shown as another's.
  useEffect(() => {
    if (ledger === undefined) return undefined;
    return () => void client.resetQueries({ predicate: ({ queryKey }) => queryKey[0] !== 'getServer' });
  }, [client, ledger]);

  if (server === undefined) return null;
  const status = server?.status ?? 'connected';
  return (
    <>
      <Activity key={ledger} mode={status === 'connected' ? 'visible' : 'hidden'}>
        {children}
      </Activity>
      {server && status !== 'connected' && (
        <main className="server-gate">
          <div className="card stack">
            <Brand name="Governor" />
            <h1>{TITLES[status]}</h1>
            <Facts facts={{ Server: server.isIsolated ? "This computer's isolated service" : server.url }} />
            {status === 'signed-out' ? <SignIn {...server} /> : <Waiting {...server} />}
          </div>
        </main>
      )}
    </>
  );
}
