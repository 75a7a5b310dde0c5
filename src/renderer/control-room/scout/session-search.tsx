import { useOperation } from '../../client/operations.ts';
import { Card } from '../../ui/layout.tsx';
import { Notice } from '../../ui/notice.tsx';
import type { Session } from '../runs/session.ts';
import { Findings, SearchStage } from './findings.tsx';

/** Shows nothing unless the session has searched. */
export function SessionSearch({ session: { session_id, network } }: { session: Session }) {
  const search = useOperation('get_service_search', { session_id }).data;
  if (!search || search.status === 'IDLE') return null;
  return (
    <Card title="Scout" actions={<SearchStage status={search.status} />}>
      {network === 'sandbox' && search.candidates.length > 0 && (
        <Notice>These sell on the local chain, so a sandbox session cannot buy from them.</Notice>
      )}
      <Findings search={search} />
    </Card>
  );
}
