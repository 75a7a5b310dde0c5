import { randomUUID } from 'node:crypto';

/** 32 hex digits that start with the time, so new rows land at the end of an index rather than all over it. */
export function newId(now: number): string {
  const random = randomUUID();
  return now.toString(16).padStart(12, '0') + random.slice(0, 8) + random.slice(24);
}

/** Returns the time at which an id was made, or NaN if the text is not an id. */
export const timeOf = (id: string) => (/^[\da-f]{32}$/.test(id) ? Number.parseInt(id.slice(0, 12), 16) : NaN);
