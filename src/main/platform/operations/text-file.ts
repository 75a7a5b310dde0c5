// Reads files and pasted text in the forms that people save them in.
import { readFile, stat } from 'node:fs/promises';
import { invalid, messageOf } from '../../../shared/errors.ts';
import { parseExact } from '../../../shared/json.ts';

const UTF8 = new TextDecoder('utf-8', { fatal: true });

export const problemAt = (line: number, cause: string) => invalid(`Line ${line}: ${cause}.`);

const lineAt = (text: string, offset: number) => text.slice(0, offset).split('\n').length;

export async function readTextFile(path: string, mostBytes: number): Promise<string> {
  const file = await stat(path).catch(unreadable);
  if (!file.isFile() || file.size > mostBytes)
    throw invalid(`It must be a file of at most ${mostBytes} bytes.`);
  const bytes = await readFile(path).catch(unreadable);
  try {
    return UTF8.decode(bytes);
  } catch {
    throw invalid('It is not UTF-8 text. Save it as UTF-8; in a spreadsheet, choose "CSV UTF-8".');
  }
}

function unreadable(error: unknown): never {
  throw invalid(messageOf(error));
}

/** Lines end in "\n" afterwards. */
export function withoutWrapping(typed: string): string {
  const text = typed
    .replace(/^\uFEFF/, '')
    .replace(/\r\n?/g, '\n')
    // Text that is copied from a chat may come in a code fence.
    .replace(/^```\w*(\n[^]*\n)```\s*$/, '$1');
  const nul = text.indexOf('\0');
  if (nul >= 0)
    throw problemAt(lineAt(text, nul), 'it has a NUL character. Remove it, or save the file as UTF-8');
  return text;
}

/** JSON.parse reports no line number for these mistakes. */
const JSON_SLIPS = [
  [/,\s*[\]}]|\/[/*]/, 'JSON allows no comment or trailing comma. Remove it'],
  [/\b(?:NaN|Infinity|None)\b/, 'JSON has no NaN, Infinity or None. Write a number or null'],
] as const;

export function parseJson(text: string): unknown {
  try {
    return parseExact(text);
  } catch (error) {
    const bare = text.replace(/\\./g, '').replace(/"[^"\n]*"?/g, '""');
    for (const [slip, cause] of JSON_SLIPS) {
      const at = bare.search(slip);
      if (at >= 0) throw problemAt(lineAt(bare, at), cause);
    }
    throw invalid(`It is not valid JSON: ${messageOf(error)}.`);
  }
}
