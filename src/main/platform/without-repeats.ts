/** Skips a line that repeats the previous one, for work that keeps failing in the same way. */
export function withoutRepeats(log: (message: string) => void) {
  let last = '';
  const logOnce = (message: string): void => {
    if (message !== last) log(message);
    last = message;
  };
  return Object.assign(logOnce, { forget: () => void (last = '') });
}
