// Plain search over Bazaar listings: for the local Bazaar, and for a registry that can only list.

const SHORTEST_WORD = 3;
/** Enough for "summary", "summarise" and "summarize" to meet. */
const STEM_CHARACTERS = 5;
const FILLERS = new Set(['and', 'api', 'for', 'from', 'its', 'that', 'the', 'with']);

function stemsOf(text: string): Set<string> {
  const words = text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const telling = words.filter((word) => word.length >= SHORTEST_WORD && !FILLERS.has(word));
  return new Set(telling.map((word) => word.replace(/s$/, '').slice(0, STEM_CHARACTERS)));
}

/** The items that share a word with the query, those that share the most first. */
export function matching<Item>(
  query: string,
  items: readonly Item[],
  textOf: (item: Item) => string,
): Item[] {
  const wanted = [...stemsOf(query)];
  return items
    .map((item) => {
      const stems = stemsOf(textOf(item));
      return { item, shared: wanted.filter((stem) => stems.has(stem)).length };
    })
    .filter(({ shared }) => shared > 0)
    .sort((one, other) => other.shared - one.shared)
    .map(({ item }) => item);
}
