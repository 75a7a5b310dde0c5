import type { ReactNode } from 'react';
import { GovernorError } from '../../shared/errors.ts';
import { explain } from '../../shared/explain.ts';
import { useRoute } from '../client/route.ts';
import type { Tone } from './badge.tsx';

interface NoticeProps {
  tone?: Tone;
  title?: string;
  action?: ReactNode;
  children?: ReactNode;
}

export function Notice({ tone = 'neutral', title, action, children }: NoticeProps) {
  return (
    <div className={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      <div>
        {title && <strong>{title}</strong>}
        <div>{children}</div>
      </div>
      {action}
    </div>
  );
}

/** A message from the core, in a window's words, with a button to the page that cures it. */
export function Explained({ message }: { message: string }) {
  const { words, cure } = explain(message);
  const { page, item } = useRoute();
  return (
    <>
      {words}{' '}
      {cure && cure.route !== (item ? `${page}/${item}` : page) && (
        <a className="button small cure" href={`#${cure.route}`}>
          {cure.label}
        </a>
      )}
    </>
  );
}

/** Shows nothing without an error, so it can always be given a mutation's `error`. */
export function ErrorNotice({
  error,
  ...rest
}: { error: Error | null } & Pick<NoticeProps, 'title' | 'action'>) {
  if (!error) return null;
  return (
    <Notice tone="bad" {...rest}>
      <Explained message={error.message} />
      {error instanceof GovernorError && (
        <details>
          <summary>Code</summary>
          <code>{error.code}</code>
        </details>
      )}
    </Notice>
  );
}
