import { highlightCode } from '@lezer/highlight';
import type { ReactNode } from 'react';
import { highlighter, prologLanguage } from './language.ts';

const MOST_CHARACTERS = 20_000;

/** Prolog to read, in the editor's colours. */
export function Prolog({ text }: { text: string }) {
  const shown = text.slice(0, MOST_CHARACTERS).trimEnd();
  const parts: ReactNode[] = [];
  const put = (part: string, classes: string) =>
    parts.push(
      classes ? (
        <span key={parts.length} className={classes}>
          {part}
        </span>
      ) : (
        part
      ),
    );
  highlightCode(shown, prologLanguage.parser.parse(shown), highlighter, put, () => parts.push('\n'));
  return (
    <code>
      {parts}
      {text.length > MOST_CHARACTERS && '…'}
    </code>
  );
}

/** The facts behind a query's answer or a guard's decision. */
export function FactList({ facts }: { facts: string[] }) {
  return (
    <ul className="fact-list">
      {[...new Set(facts)].map((fact) => (
        <li key={fact}>
          <Prolog text={fact} />
        </li>
      ))}
    </ul>
  );
}
