import { CONTROLS } from '../../../shared/control-characters.ts';

const MOST_CHARACTERS = 240;
const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

/** One short line. Linux's notification servers read a body as markup, with links and images. */
export function notificationBody(text: string, platform = process.platform): string {
  const line = text.replace(CONTROLS, ' ').trim();
  const short = (line.length > MOST_CHARACTERS ? `${line.slice(0, MOST_CHARACTERS)}…` : line).toWellFormed();
  return platform === 'linux' ? short.replace(/[&<>]/g, (character) => ENTITIES[character] ?? '') : short;
}
