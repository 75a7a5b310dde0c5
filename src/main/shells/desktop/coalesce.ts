/** Runs `action` at once when quiet, then at most once an interval. The last call is always followed by a run. */
export function coalesce(action: () => void, intervalMs: number): () => void {
  let resting = false;
  let calledWhileResting = false;

  return function request() {
    calledWhileResting = resting;
    if (resting) return;
    resting = true;
    action();
    setTimeout(() => {
      resting = false;
      if (calledWhileResting) request();
    }, intervalMs).unref();
  };
}
