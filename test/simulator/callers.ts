// Who is waiting on an HTTP request. Each is a new purchase, unless an identical one is unfinished and has no caller.
import type { Request } from './model.ts';
import { isSameThing, type Payment } from './payments.ts';
import type { World } from './world.ts';

export function createCallers(time: World['time']) {
  /** Until Governor is done with the request, which can be after its caller has gone. */
  const stays = new Map<Request, { fromMs: number; untilMs: number }>();
  const served = new Set<string>();

  return {
    /** Gives the function to call when the request is over. */
    arrive(request: Request) {
      const stay = { fromMs: time.elapsed(), untilMs: Infinity };
      stays.set(request, stay);
      return () => void (stay.untilMs = time.elapsed());
    },
    served: (attempt: string) => void served.add(attempt),

    /** Whether no caller has had the goods of an identical payment, and no other could be waiting for them. */
    shouldTakeOver(request: Request, earlier: Payment): boolean {
      const { fromMs } = stays.get(request)!;
      const isAlone = ![...stays].some(
        ([other, { untilMs }]) => other !== request && isSameThing(other, request) && untilMs >= fromMs,
      );
      return isAlone && !served.has(earlier.attempt);
    },
  };
}
