import { type ReactNode, useState } from 'react';
import { messageOf } from '../../../shared/errors.ts';
import { jsonObject } from '../../../shared/fields.ts';
import { parseExact } from '../../../shared/json.ts';
import { TextArea } from '../../ui/fields.tsx';

type JsonObject = Record<string, unknown>;

function read(typed: string): { value?: JsonObject; error?: string } {
  try {
    const value = jsonObject.safeParse(parseExact(typed.trim() || '{}')).data;
    return value ? { value } : { error: 'It must be a JSON object, in { }.' };
  } catch (error) {
    return { error: `It is not JSON: ${messageOf(error)}` };
  }
}

/** Returns the object that is typed, and the field to show. An empty field is an empty object. */
export function useJsonField(
  label: string,
  initial: JsonObject,
  more: { hint?: ReactNode; placeholder?: string } = {},
) {
  const [typed, setTyped] = useState(Object.keys(initial).length > 0 ? JSON.stringify(initial, null, 2) : '');
  const { value = {}, error } = read(typed);
  return [
    value,
    <TextArea key={label} label={label} rows={4} value={typed} error={error} onChange={setTyped} {...more} />,
  ] as const;
}
