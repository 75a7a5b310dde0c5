import { useMutation } from '@tanstack/react-query';
import { isRealMoney } from '../../../shared/networks.ts';
import { formatUsdc } from '../../../shared/amount.ts';
import { LIMIT_NAMES } from '../../../shared/reply.ts';
import { count } from '../../../shared/words.ts';
import { type Output, saveAs, useOperation } from '../../client/operations.ts';
import { Time, Usdc } from '../../ui/figures.tsx';
import { Card, Facts, Page } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { Notice } from '../../ui/notice.tsx';
import { usePage } from '../../ui/pager.tsx';
import { FormatButtons, SaveOutcome } from '../../ui/save-file.tsx';
import { Loaded } from '../../ui/states.tsx';
import { hasEnded } from '../agents/tree.ts';
import { SpendingStats } from '../purchases/spending-stats.tsx';
import { ChangedPolicy } from '../runs/changed-policy.tsx';
import { SessionWork } from './work.tsx';
import type { Session } from '../runs/session.ts';
import { LimitCure } from '../runway/limit-cure.tsx';
import { AttemptsTable } from './attempts-table.tsx';
import { SessionControls } from './controls.tsx';
import { SessionStatus } from '../runs/session-status.tsx';

const PAGE_SIZE = 50;

function About({ session }: { session: Output<'get_session'> }) {
  return (
    <Card
      title="Task"
      actions={
        <>
          <SessionStatus session={session} />
          <SessionControls session={session} />
        </>
      }
    >
      <Facts
        facts={{
          Asked: <p className="verbatim">{session.task}</p>,
          Answer: session.answer && <p className="verbatim">{session.answer}</p>,
          Agent: (
            <>
              {session.agent_id} · <NetworkName network={session.network} /> · started{' '}
              <Time at={session.created_at} /> · at most <Usdc atomic={session.budget.per_call_cap} /> a call
            </>
          ),
        }}
      />
    </Card>
  );
}

function TighterLimit({ session }: { session: Session }) {
  const { spendable, available, limited_by } = session.budget;
  if (spendable === available || session.status !== 'OPEN') return null;
  return (
    <Notice
      tone="warning"
      title={`It can spend only ${formatUsdc(spendable)} USDC`}
      action={<LimitCure session={session} />}
    >
      The {LIMIT_NAMES[limited_by]} leaves less than the session's own cap does.
    </Notice>
  );
}

function Money({ session }: { session: Output<'get_session'> }) {
  const { data: agent, dataUpdatedAt } = useOperation('get_agent', { name: session.agent_id });
  const isStopped = agent && hasEnded(agent, dataUpdatedAt);
  return (
    <>
      {isStopped ? (
        <Notice title={`${agent.name} ${agent.revoked_at ? 'is revoked' : 'has expired'}`}>
          Nothing more can be spent in this session.
        </Notice>
      ) : (
        <TighterLimit session={session} />
      )}
      <SpendingStats
        {...session}
        {...session.budget}
        available={isStopped ? '0' : session.budget.available}
        cap={session.budget.session_cap}
        availableLabel="Cap left"
        settledNote={`In ${count(session.purchases, 'purchase')}`}
      />
    </>
  );
}

export function SessionDetail({ sessionId }: { sessionId: string }) {
  const { query, pager } = usePage('get_session', { session_id: sessionId, limit: PAGE_SIZE });
  const save = useMutation({
    mutationFn: (format: 'json' | 'csv') =>
      saveAs('export_session', { session_id: sessionId, format }, `${sessionId}.${format}`),
  });

  return (
    <Page
      title={sessionId}
      summary={
        <>
          <a href="#sessions">All sessions</a>{' '}
          {query.data && isRealMoney(query.data.network) && <NetworkName network={query.data.network} />}
        </>
      }
      actions={<FormatButtons save={save} />}
    >
      <SaveOutcome save={save} />
      <Loaded query={query}>
        {(session) => (
          <>
            {session.policy_changed && session.status !== 'COMPLETED' && (
              <ChangedPolicy title="The policy has changed since this session began" session={session} />
            )}
            <Money session={session} />
            <About session={session} />
            <SessionWork session={session} />
            <Card title="Purchases, newest first" flush>
              <AttemptsTable attempts={session.attempts} />
              {pager}
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
