import type { Notice as NoticeData } from '../../../shared/notices.ts';
import { Notice } from '../../ui/notice.tsx';
import { RevokeAgent } from '../agents/edit-agent.tsx';

export function ShareNotices({ notices }: { notices: NoticeData[] }) {
  return notices.map(({ id, title, body, route, agent_id }) => (
    <Notice
      key={id}
      tone="warning"
      title={title}
      action={
        <div className="row">
          <a className="button" href={`#${route}`}>
            Review<span className="visually-hidden">: {title}</span>
          </a>
          {agent_id && <RevokeAgent name={agent_id} />}
        </div>
      }
    >
      {body}
    </Notice>
  ));
}
