import { explain } from '../../../shared/explain.ts';
import type { Notice as NoticeData } from '../../../shared/notices.ts';
import { Notice } from '../../ui/notice.tsx';
import { RevokeAgent } from '../agents/edit-agent.tsx';
import { ProviderProblems } from '../models/problems.tsx';
import { RefusedSellers } from './refused-sellers.tsx';
import { RaiseShare } from '../settings/storage.tsx';
import { FailingWebhook } from '../settings/webhooks.tsx';

function Actions({ notice: { kind, id, title, route, agent_id } }: { notice: NoticeData }) {
  // The id of a notice about disk is its agent's name.
  const agent = kind === 'disk' ? id : kind === 'share' && agent_id;
  const review = route && (
    <a className="button small" href={`#${route}`}>
      Review<span className="visually-hidden">: {title}</span>
    </a>
  );
  return (
    <div className="row">
      {kind === 'disk' ? <RaiseShare /> : review}
      {agent && <RevokeAgent name={agent} />}
    </div>
  );
}

function FeatureNotice({ notice }: { notice: NoticeData }) {
  const { kind, title, body } = notice;
  if (kind === 'webhook') return <FailingWebhook notice={notice} />;
  return (
    <Notice tone={kind === 'disk' ? 'bad' : 'warning'} title={title} action={<Actions notice={notice} />}>
      {explain(body).words}
    </Notice>
  );
}

/** What features have put under Needs you. Two kinds have operations of their own, which say more. */
export function Notices({ notices }: { notices: NoticeData[] }) {
  return [...Map.groupBy(notices, ({ kind }) => kind)].map(([kind, ofKind]) => {
    if (kind === 'asked') return <RefusedSellers key={kind} />;
    if (kind === 'model') return <ProviderProblems key={kind} />;
    return ofKind.map((notice) => <FeatureNotice key={notice.id} notice={notice} />);
  });
}
