import type { ComponentType } from 'react';
import { explain } from '../../../shared/explain.ts';
import type { Notice as NoticeData } from '../../../shared/notices.ts';
import { Notice } from '../../ui/notice.tsx';
import { ProviderProblems } from '../models/problems.tsx';
import { RefusedSellers } from '../sellers/refused-sellers.tsx';
import { DiskNotices } from '../settings/storage.tsx';
import { WebhookNotices } from '../settings/webhooks.tsx';
import { ShareNotices } from './shares.tsx';

export interface SectionProps {
  notices: NoticeData[];
}

/** The kinds of notice that have buttons of their own. */
const SECTIONS: Partial<Record<NoticeData['kind'], ComponentType<SectionProps>>> = {
  asked: RefusedSellers,
  model: ProviderProblems,
  disk: DiskNotices,
  share: ShareNotices,
  webhook: WebhookNotices,
};

function Plain({ notices }: SectionProps) {
  return notices.map(({ id, title, body, route }) => (
    <Notice
      key={id}
      tone="warning"
      title={title}
      action={
        route && (
          <a className="button" href={`#${route}`}>
            Review<span className="visually-hidden">: {title}</span>
          </a>
        )
      }
    >
      {explain(body).words}
    </Notice>
  ));
}

export function Notices({ notices }: SectionProps) {
  return [...Map.groupBy(notices, ({ kind }) => kind)].map(([kind, ofKind]) => {
    const Section = SECTIONS[kind] ?? Plain;
    return <Section key={kind} notices={ofKind} />;
  });
}
