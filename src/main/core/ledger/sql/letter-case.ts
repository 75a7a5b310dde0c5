/** A character class, in the syntax that GLOB and regular expressions share. */
export function inEitherCase(character: string): string {
  // The capital of "ß" is two letters, and no class can hold that.
  const cases = [character.toLowerCase(), character.toUpperCase()].filter(
    (one) => one.length === character.length,
  );
  return `[${character}${cases.join('')}]`;
}

export const isAscii = (word: string) => /^\p{ASCII}*$/u.test(word);

/** For LIKE, with a backslash as its escape. */
export const anywhere = (word: string) => `%${word.replaceAll(/[%_\\]/g, '\\$&')}%`;

export const inAny = (columns: readonly string[], test: string, pattern: string): [string, ...string[]] => [
  `(${columns.map((column) => `${column} ${test}`).join(' OR ')})`,
  ...columns.map(() => pattern),
];
