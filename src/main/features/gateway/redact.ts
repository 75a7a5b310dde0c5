// A server may echo its own secrets, or our payment, in a result or an error. They are removed before anyone sees
// it.
import { isObject } from '../../../shared/json.ts';

const HIDDEN = '[hidden]';

/** A shorter value, such as "1" or "true", is no secret, and hiding it would garble ordinary results. */
const LEAST_CHARACTERS = 6;

/** Settings whose values turn up in ordinary results. */
const HARMLESS_NAME =
  /^(home|lang|tz|user|debug|accept|content-type|user-agent)$|(^|_)(path|dir|directory|env|level|region|locale|timezone|transport)$/i;

/** Returns each encoding in which a secret could be echoed, longest first. */
export function secretVariants(secrets: Record<string, string>): string[] {
  const values = Object.entries(secrets)
    .filter(([name]) => !HARMLESS_NAME.test(name))
    .flatMap(([, value]) => [
      value,
      /^(?:Bearer|Basic|Token) +(.+)$/i.exec(value)?.[1] ?? '',
      URL.parse(value)?.password ?? '',
    ])
    .filter((value) => value.length >= LEAST_CHARACTERS);
  const forms = values.flatMap((value) => [
    value,
    JSON.stringify(value).slice(1, -1),
    encodeURIComponent(value.toWellFormed()),
  ]);
  return [...new Set(forms)].sort((one, other) => other.length - one.length);
}

/** The same JSON value, with each of `hidden` replaced in every string and key. */
export function redacted<Value>(value: Value, hidden: readonly string[]): Value {
  if (hidden.length === 0) return value;
  const inText = (text: string) => hidden.reduce((rest, form) => rest.replaceAll(form, HIDDEN), text);
  function inValue(inner: unknown): unknown {
    if (typeof inner === 'string') return inText(inner);
    if (!isObject(inner)) return inner;
    if (Array.isArray(inner)) return inner.map(inValue);
    return Object.fromEntries(Object.entries(inner).map(([key, field]) => [inText(key), inValue(field)]));
  }
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- only the contents of strings have changed
  return inValue(value) as Value;
}
