const SHOWN_CHARACTERS = 120;

/** Someone else's text on one line: bounded, and free of control and invisible characters. */
export function printable(text: string, limit: number): string {
  const shown = text.slice(0, limit).replace(/[\p{C}\p{Zl}\p{Zp}]+/gu, ' ');
  return text.length > limit ? `${shown}…` : shown;
}

/** Quotes a seller's or a node's text so that it is safe in one of Governor's messages. */
export function quoted(text: string): string {
  return JSON.stringify(printable(text, SHOWN_CHARACTERS));
}
