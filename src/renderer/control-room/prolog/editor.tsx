import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { setDiagnostics, type Diagnostic } from '@codemirror/lint';
import type { Extension, Text } from '@codemirror/state';
import { EditorView, keymap, lineNumbers, placeholder } from '@codemirror/view';
import { useEffect, useEffectEvent, useRef, type ReactNode } from 'react';
import { useOperation, type Input, type Output } from '../../client/operations.ts';
import { useDebounced } from '../../client/debounced.ts';
import editorStyles from './editor.css?inline';
import { prolog } from './language.ts';
import colours from './prolog.css?inline';

type Mistake = NonNullable<Output<'logic_check'>['error']>;
type Mark = Pick<Mistake, 'line' | 'column' | 'message'>;

/** The first mistake in some Prolog, as of the last pause in typing. */
export function useMistake(typed: string, form: Input<'logic_check'>['form']): Mistake | null {
  const text = useDebounced(typed);
  const enabled = text.trim() !== '';
  const { data } = useOperation('logic_check', { text, form }, { keepPrevious: true, enabled });
  return (enabled && data?.error) || null;
}

/** Marks the word at the mistake, or the last character if the text ends too soon. */
function diagnosticFor(text: Text, { line, column, message }: Mark): Diagnostic {
  const { from: start, to: end } = text.line(Math.min(line, text.lines));
  const from = Math.max(0, Math.min(start + column - 1, end, text.toString().trimEnd().length - 1));
  const length = /^\w+/.exec(text.sliceString(from, end))?.[0].length ?? 1;
  return { from, to: Math.min(from + length, text.length), severity: 'error', message };
}

/** The content security policy forbids a style element. In a shadow root, CodeMirror adopts a style sheet instead. */
function shadowOf(host: HTMLElement): ShadowRoot {
  if (host.shadowRoot) return host.shadowRoot;
  const root = host.attachShadow({ mode: 'open' });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(colours + editorStyles);
  root.adoptedStyleSheets = [sheet];
  return root;
}

interface EditorProps {
  label: string;
  value: string;
  onChange: (text: string) => void;
  mistake: Mark | null;
  example: string;
  hint?: ReactNode;
  /** The minimum height, in lines. */
  lines?: number;
}

export const PrologEditor = (props: EditorProps) => (
  <CodeEditor language={[prolog, EditorView.lineWrapping]} {...props} />
);

/** Ctrl+Enter or Cmd+Enter submits the form around it. Tab leaves it. */
export function CodeEditor({
  label,
  value,
  onChange,
  mistake,
  example,
  hint,
  lines = 4,
  language = [],
}: EditorProps & { language?: Extension }) {
  const host = useRef<HTMLDivElement>(null);
  const note = useRef<HTMLParagraphElement>(null);
  const view = useRef<EditorView>(null);

  const report = useEffectEvent(onChange);
  const create = useEffectEvent((element: HTMLElement) => {
    const submit = () => {
      element.closest('form')?.requestSubmit();
      return true;
    };
    const editor = new EditorView({
      parent: shadowOf(element),
      doc: value,
      extensions: [
        language,
        history(),
        lineNumbers(),
        placeholder(example),
        keymap.of([{ key: 'Mod-Enter', run: submit }, ...defaultKeymap, ...historyKeymap]),
        EditorView.contentAttributes.of({ 'aria-label': label, tabindex: '0' }),
        EditorView.updateListener.of(({ docChanged, state }) => docChanged && report(state.doc.toString())),
      ],
    });
    editor.contentDOM.ariaDescribedByElements = note.current && [note.current];
    return editor;
  });
  useEffect(() => {
    view.current = host.current && create(host.current);
    return () => view.current?.destroy();
  }, []);

  useEffect(() => {
    const editor = view.current;
    // While the user types, the value may lag behind the editor.
    if (!editor || editor.hasFocus || editor.state.doc.toString() === value) return;
    editor.dispatch({ changes: { from: 0, to: editor.state.doc.length, insert: value } });
  }, [value]);

  useEffect(() => {
    const editor = view.current;
    editor?.dispatch(setDiagnostics(editor.state, mistake ? [diagnosticFor(editor.state.doc, mistake)] : []));
  }, [mistake]);

  return (
    <div className="field">
      <strong>{label}</strong>
      <div
        ref={host}
        className={`field-box editor${mistake ? ' mistaken' : ''}`}
        style={{ ['--lines' as string]: lines }}
      />
      <p ref={note} className={mistake ? 'field-error' : 'muted'} aria-live="polite">
        {mistake?.message ?? hint}
      </p>
    </div>
  );
}
