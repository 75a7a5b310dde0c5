/**
 * Lets callers share one call. The first goes at once, and those that come meanwhile go together in the next, so no
 * answer is older than its question.
 */
export function batched<Item, Answer>(most: number, ask: (items: Item[]) => Promise<Answer>) {
  const waiting: { items: Item[]; answer: PromiseWithResolvers<Answer> }[] = [];
  let isAsking = false;

  async function work(): Promise<void> {
    isAsking = true;
    // Those that were woken together come before this goes on.
    await Promise.resolve();
    for (let batch = waiting.shift(); batch; batch = waiting.shift()) {
      await ask(batch.items).then(batch.answer.resolve, batch.answer.reject);
    }
    isAsking = false;
  }

  /** Gives the whole batch's answer, and the item's place in it. */
  return async (item: Item): Promise<{ answer: Answer; index: number }> => {
    let batch = waiting.at(-1);
    if (!batch || batch.items.length >= most) {
      waiting.push((batch = { items: [], answer: Promise.withResolvers() }));
    }
    const index = batch.items.push(item) - 1;
    if (!isAsking) void work();
    return { answer: await batch.answer.promise, index };
  };
}
