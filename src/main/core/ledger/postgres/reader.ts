import { types } from 'pg';
import type { Query } from '../../../platform/storage/postgres/server.ts';
import { anywhere, inAny, inEitherCase, isAscii } from '../sql/letter-case.ts';
import type { Clause, Reader } from '../sql/lists.ts';
import { loadedValue, storedValue } from '../../../platform/storage/postgres/text.ts';

const withIntegersAs = (integer: (text: string) => unknown) => ({
  getTypeParser(type: number): (text: string) => unknown {
    if (type === Number(types.builtins.INT8)) return integer;
    return type === Number(types.builtins.TEXT)
      ? loadedValue
      : (types.getTypeParser(type) as (text: string) => unknown);
  },
});
const [EXACT, AS_NUMBERS] = [withIntegersAs(String), withIntegersAs(Number)];

function numbered([sql, ...parameters]: Clause) {
  let count = 0;
  const values = parameters.map((value) =>
    Array.isArray(value) ? value.map(storedValue) : storedValue(value),
  );
  return { text: sql.replaceAll('?', () => `$${++count}`), values };
}

const literally = (character: string) =>
  /\p{L}/u.test(character) ? inEitherCase(character) : character.replace(/[!-/:-@[-`{-~]/, '\\$&');

export function postgresReader(query: Query): Reader {
  return {
    values: (...clause) => query({ ...numbered(clause), types: EXACT }),
    objects: (...clause) => query({ ...numbered(clause), types: AS_NUMBERS, rowMode: undefined }),
    contentDigest: "encode(sha256(content), 'hex')",
    oneOf: (column, values) => [`${column} = ANY (?)`, values],
    // Text is in byte order, in which ILIKE knows the cases of ASCII letters only.
    containing: (columns, word) =>
      isAscii(word)
        ? inAny(columns, 'ILIKE ?', anywhere(word))
        : inAny(columns, '~ ?', word.replaceAll(/./gsu, literally)),
  };
}
