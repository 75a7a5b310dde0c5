/**
 * Runway's facts stay as text in their rows, so a load that does not need them pays nothing, and damage to them
 * can stop a forecast but never a payment. The last text is remembered, since one purchase reads it several times.
 */
export function packed<Value>(parse: (text: string) => Value, format: (value: Value) => string) {
  let last: { text: string; value: Value } | undefined;

  function read(text: string): Value {
    if (last?.text !== text) last = { text, value: parse(text) };
    return last.value;
  }

  function write(value: Value): string {
    last = { text: format(value), value };
    return last.text;
  }

  /** Damaged text is left as it is, for the audit to find and mend. */
  function amend(text: string, change: (value: Value) => Value): string {
    try {
      return write(change(read(text)));
    } catch {
      return text;
    }
  }

  return { read, write, amend };
}
