let isWanted = false;

/** Makes the next list that opens focus its search field. */
export function focusNextSearch(): void {
  isWanted = true;
}

export function offerFocus(filterBar: HTMLElement | null): void {
  const field = filterBar?.querySelector('input');
  if (!field || !isWanted) return;
  isWanted = false;
  // A new page takes the focus first, so this must come after that.
  queueMicrotask(() => field.focus());
}
