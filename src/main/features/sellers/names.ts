const MOST_CHARACTERS = 60;

const nameFrom = (text: string) =>
  (text.match(/[a-z0-9]+/gi) ?? ['seller']).join('-').slice(0, MOST_CHARACTERS);

/** A name for a permit or a service: from the first of these texts that is free, or else the last with a number. */
export function freeName(texts: string[], isTaken: (name: string) => boolean): string {
  const names = texts.map(nameFrom);
  let name = names.find((one) => !isTaken(one));
  for (let number = 2; name === undefined || isTaken(name); number++) name = `${names.at(-1)}-${number}`;
  return name;
}
