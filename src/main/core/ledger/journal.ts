import { digestOf } from '../../platform/digest.ts';

/** Whose history an entry belongs to. */
export interface Subject {
  agent_id: string | null;
  session_id: string | null;
}

export const NOBODY: Subject = { agent_id: null, session_id: null };

export interface Entry extends Subject {
  seq: number;
  at: number;
  kind: string;
  /** JSON, exactly as it was hashed. */
  data: string;
  hash: string;
  /** A signature of `hash`, by the key that only the passphrase opens. */
  seal: string | null;
}

export type Head = Pick<Entry, 'seq' | 'hash' | 'at'>;

export const EMPTY_JOURNAL: Head = { seq: 0, hash: '', at: 0 };

/** An entry, with the digest of its content if it has any: all that its hash covers. */
export interface HashedEntry extends Entry {
  content_digest: string | null;
}

/** Covers the previous hash, so an entry vouches for all before it. No field can hold a line break. */
export function hashEntry(previous: Head, entry: Omit<HashedEntry, 'hash' | 'seal'>): string {
  const { seq, at, kind, agent_id, session_id, content_digest, data } = entry;
  return digestOf(
    `${previous.hash}\n${seq}\n${at}\n${kind}\n${agent_id ?? ''}\n${session_id ?? ''}\n${content_digest ?? ''}\n${data}`,
  );
}

export function toJson(value: unknown): string {
  return JSON.stringify(withTextAmounts(value));
}

/** A replacer would do the same, but takes JSON.stringify off its fast path. */
function withTextAmounts(value: unknown): unknown {
  if (typeof value === 'bigint') return value.toString();
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(withTextAmounts);
  const copy: Record<string, unknown> = { ...value };
  for (const name in copy) {
    const field = copy[name];
    if (typeof field === 'bigint' || typeof field === 'object') copy[name] = withTextAmounts(field);
  }
  return copy;
}

/** For an entry outside any session. Null is the operator. */
export const aboutAgent = (agent_id: string | null): Subject => ({ agent_id, session_id: null });

export const subjectOf = (session: { id: string; agent_id: string }): Subject => ({
  agent_id: session.agent_id,
  session_id: session.id,
});
