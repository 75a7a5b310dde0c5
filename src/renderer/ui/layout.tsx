import { Fragment, useId, type ReactNode } from 'react';

interface SectionProps {
  title: ReactNode;
  /** Buttons, badges or filters, beside the title. */
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, summary, actions, children }: SectionProps & { summary?: ReactNode }) {
  return (
    <div className="page">
      <div className="page-head">
        <div>
          <h1>{title}</h1>
          {summary && <p className="muted">{summary}</p>}
        </div>
        <div className="row">{actions}</div>
      </div>
      {children}
    </div>
  );
}

/** `flush` lets a table or list run to the card's edges. */
export function Card({ title, actions, flush, children }: SectionProps & { flush?: boolean }) {
  const titleId = useId();
  return (
    <section className="card" aria-labelledby={titleId}>
      <div className="card-head">
        <h2 id={titleId}>{title}</h2>
        <div className="row">{actions}</div>
      </div>
      <div className={flush ? 'card-body flush' : 'card-body'}>{children}</div>
    </section>
  );
}

/** A list of named values. Null and undefined values are left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  const present = Object.entries(facts).filter(([, value]) => value !== null && value !== undefined);
  return (
    <dl className="facts">
      {present.map(([name, value]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

/** A sentence or two, and the buttons that act on them. */
export function Setting({ actions, children }: Omit<SectionProps, 'title'>) {
  return (
    <div className="setting">
      <div>{children}</div>
      <div className="row">{actions}</div>
    </div>
  );
}
