/** For work that fails the same way until its cause has gone: a line is not logged twice in a row. */
export function withoutRepeats(log: (message: string) => void) {
  let last = '';
  const logOnce = (message: string): void => {
    if (message !== last) log(message);
    last = message;
  };
  return Object.assign(logOnce, { forget: () => void (last = '') });
}
