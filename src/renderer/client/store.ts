import { useSyncExternalStore } from 'react';

/** A value that code outside React sets, and components follow with `useValue`. */
export function createStore<Value>(value: Value) {
  const listeners = new Set<() => void>();
  function subscribe(listener: () => void) {
    listeners.add(listener);
    return () => void listeners.delete(listener);
  }
  return {
    get: () => value,
    set(next: Value): void {
      value = next;
      for (const listener of listeners) listener();
    },
    useValue: () => useSyncExternalStore(subscribe, () => value),
  };
}

/** A question that one dialog puts to the user. Whoever asks while it is open shares the answer. */
export function createQuestion<About>() {
  const open = createStore<(PromiseWithResolvers<boolean> & { about: About }) | null>(null);
  function ask(about: About): Promise<boolean> {
    const question = open.get() ?? { about, ...Promise.withResolvers<boolean>() };
    open.set(question);
    return question.promise.finally(() => open.set(null));
  }
  return [ask, open.useValue] as const;
}
