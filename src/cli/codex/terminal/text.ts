// Colours, wrapping, and the escaping that all untrusted text must go through.
import { stripVTControlCharacters } from 'node:util';
import chalk from 'chalk';
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { safe } from '../../../shared/control-characters.ts';
import { rowsOf } from '../format.ts';

const LEAST_COLUMNS = 8;

export const COLOURS = { black: '#101010', orange: '#ff8a3d', white: '#ece4da', grey: '#a39a90' };

export const orange = chalk.hex(COLOURS.orange);
export const grey = chalk.hex(COLOURS.grey);
export const green = chalk.hex('#8fd694');
export const red = chalk.hex('#ff6f61');

/** Keeps line breaks, and spells out every other control character. */
export const plain = (text: string) => rowsOf(text).map(safe).join('\n');

/** Lines of at most `width` columns. The first follows `lead`, and the others `indent`, which is as wide. */
export function wrapped(text: string, width: number, lead = '', indent = lead): string[] {
  const room = Math.max(width - stringWidth(lead), LEAST_COLUMNS);
  return text
    .split('\n')
    .flatMap((line) => wrapAnsi(line, room, { hard: true, trim: false }).split('\n').map(withoutBreak))
    .map((line, index) => (index === 0 ? lead : indent) + line);
}

/** Drops the space at which a line was wrapped. It is the first space, because colour codes contain none. */
function withoutBreak(line: string, row: number): string {
  return row > 0 && /^ \S/.test(stripVTControlCharacters(line)) ? line.replace(' ', '') : line;
}
