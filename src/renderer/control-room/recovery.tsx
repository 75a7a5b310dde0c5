import type { ReactNode } from 'react';
import { Brand } from '../ui/brand.tsx';
import { Setting } from '../ui/layout.tsx';
import { Notice } from '../ui/notice.tsx';
import { useDesktop } from './bridge.ts';
import { ExportButtons } from './wallet/spare-keys.tsx';
import { RestoreButton } from './evidence/restore.tsx';

/** While the ledger cannot be opened, shows the two things that need none. */
export function RecoveryGate({ children }: { children: ReactNode }) {
  const { data: damage } = useDesktop('getDamage');
  if (damage === undefined) return null;
  if (damage === null) return children;
  return (
    <main className="server-gate">
      <div className="card stack">
        <Brand name="Governor" />
        <h1>The ledger cannot be opened</h1>
        <Notice tone="warning" title="No agent can pay">
          {damage.replace(', or choose another --data-dir', '')}
        </Notice>
        <Setting actions={<RestoreButton look="primary" />}>
          A backup takes its place. The damaged files are set aside, not deleted.
        </Setting>
        <p>
          The keys are kept apart from the ledger, and can still be exported. Only a chain on which you made a
          wallet has a key.
        </p>
        <div className="row">
          <ExportButtons />
        </div>
      </div>
    </main>
  );
}
