/** Drops the fields that were left out, so that spreading the rest over a row changes only what was given. */
export function defined<Fields extends object>(fields: Fields): Partial<Fields> {
  const given: Partial<Fields> = {};
  for (const name in fields) if (fields[name] !== undefined) given[name] = fields[name];
  return given;
}
