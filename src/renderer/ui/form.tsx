import type { ReactNode } from 'react';

/** `onSubmit` is called once every field is valid. */
export function Form({ onSubmit, children }: { onSubmit: () => void; children: ReactNode }) {
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        // React passes a dialog's events up to the form that opened it, which must not submit too.
        event.stopPropagation();
        onSubmit();
      }}
    >
      {children}
    </form>
  );
}
