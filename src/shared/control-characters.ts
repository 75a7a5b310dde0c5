/** Characters that drive a terminal, break a line or reorder the text around them. */
export const CONTROLS = /[\p{Cc}\p{Bidi_Control}]/gu;

export const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

export function safe(text: string): string {
  return text.replace(CONTROLS, (character) => (character === '\n' ? '\\n' : escaped(character)));
}
