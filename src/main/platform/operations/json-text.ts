/** A list as JSON text, a page at a time, with one row on each line. */
export async function* jsonArray<Row>(
  pages: AsyncIterable<readonly Row[]>,
  viewOf: (row: Row) => unknown = (row) => row,
): AsyncGenerator<string> {
  let separator = '\n';
  yield '[';
  for await (const page of pages) {
    if (page.length === 0) continue;
    yield separator + page.map((row) => JSON.stringify(viewOf(row))).join(',\n');
    separator = ',\n';
  }
  yield ']';
}
