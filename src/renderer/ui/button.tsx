import type { ComponentProps, MouseEvent } from 'react';

export interface ButtonProps extends ComponentProps<'button'> {
  /** Use at most one `primary` button in a card or dialog. */
  look?: 'primary' | 'plain' | 'danger' | 'link';
  small?: boolean;
  /** Ignores clicks while its work runs. Unlike `disabled`, it keeps the keyboard's focus. */
  busy?: boolean;
  /** Follows its words for screen readers, to tell it from the same button in other rows. */
  about?: string;
}

export function Button({ look = 'plain', small, busy, about, onClick, children, ...rest }: ButtonProps) {
  const commits = look === 'primary' || look === 'danger' || rest.type === 'submit';
  const click = (event: MouseEvent<HTMLButtonElement>) => {
    // The second half of a double click may land on whatever has taken the first button's place.
    if (busy || (commits && event.detail > 1)) event.preventDefault();
    else onClick?.(event);
  };
  return (
    <button
      type="button"
      className={`button ${look}${small ? ' small' : ''}`}
      aria-disabled={busy || undefined}
      onClick={click}
      {...rest}
    >
      {children}
      {about && <span className="visually-hidden"> {about}</span>}
    </button>
  );
}
