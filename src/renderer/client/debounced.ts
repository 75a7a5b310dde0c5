import { useEffect, useState } from 'react';

const TYPING_PAUSE_MS = 250;

/** The value at the last pause in typing. It is compared as JSON, so it may be a new object on each render. */
export function useDebounced<Value>(value: Value): Value {
  const [debounced, setDebounced] = useState(value);
  useEffect(() => {
    if (JSON.stringify(value) === JSON.stringify(debounced)) return undefined;
    const timer = setTimeout(() => setDebounced(value), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [value, debounced]);
  return debounced;
}
