// This is only for syntax highlighting. The core decides what is valid.
import { LanguageSupport, StreamLanguage, syntaxHighlighting } from '@codemirror/language';
import { tagHighlighter, tags } from '@lezer/highlight';

const TOKENS = [
  ['comment', /^%.*/],
  ['string', /^(?:'(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?)/],
  ['number', /^(?:0x[\da-f]+|\d[\d_]*(?:\.\d+)?(?:e[+-]?\d+)?)/i],
  ['variableName', /^[\p{Lu}_][\p{L}\p{N}_]*/u],
  ['propertyName', /^\p{L}[\p{L}\p{N}_]*(?=\()/u],
  ['operator', /^(?:(?:is|mod|rem)\b|[!;]|[#$&*+\-/:<=>?@^~\\]+)/],
  [null, /^\p{L}[\p{L}\p{N}_]*/u],
] as const;

export const prologLanguage = StreamLanguage.define({
  startState: () => ({ inComment: false }),
  token(stream, state) {
    if (state.inComment || stream.match('/*')) {
      state.inComment = !stream.match(/^.*?\*\//);
      if (state.inComment) stream.skipToEnd();
      return 'comment';
    }
    const found = TOKENS.find(([, pattern]) => stream.match(pattern));
    if (!found) stream.next();
    return found?.[0] ?? null;
  },
  languageData: { commentTokens: { line: '%' } },
});

/** The classes are in prolog.css. */
export const highlighter = tagHighlighter([
  { tag: tags.comment, class: 'prolog-comment' },
  { tag: [tags.string, tags.number], class: 'prolog-value' },
  { tag: tags.variableName, class: 'prolog-variable' },
  { tag: tags.propertyName, class: 'prolog-predicate' },
  { tag: tags.operator, class: 'prolog-operator' },
]);

export const prolog = new LanguageSupport(prologLanguage, syntaxHighlighting(highlighter));
