import { type ComponentProps, type ReactNode, useState } from 'react';

/** A long list inside a card. */
export function Scroller({ label, ...rest }: { label: string } & ComponentProps<'section'>) {
  // oxlint-disable-next-line jsx-a11y/no-noninteractive-tabindex -- the keyboard must be able to scroll it
  return <section className="scroller" aria-label={label} tabIndex={0} {...rest} />;
}

/** A long list behind a summary. It is rendered only while it is open. */
export function Folded({
  summary,
  label,
  children,
}: {
  summary: string;
  label: string;
  children: ReactNode;
}) {
  const [open, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && <Scroller label={label}>{children}</Scroller>}
    </details>
  );
}
