// PostgreSQL's text cannot hold U+0000, and an agent's can. It is stored as U+0001 U+0001, and U+0001 as
// U+0001 U+0002, which keeps the order of keys.
/* oxlint-disable no-control-regex */

export function storedValue(value: unknown): unknown {
  if (typeof value === 'bigint') return value.toString();
  if (typeof value !== 'string') return value;
  return value.toWellFormed().replace(/[\0\x01]/g, (found) => (found === '\0' ? '\x01\x01' : '\x01\x02'));
}

export function loadedValue(value: unknown): unknown {
  if (typeof value !== 'string' || !value.includes('\x01')) return value;
  return value.replace(/\x01[\x01\x02]/g, (found) => (found === '\x01\x01' ? '\0' : '\x01'));
}
