import { useEffect, useEffectEvent } from 'react';
import { Button } from '../ui/button.tsx';
import { DoneDialog, useDialog } from '../ui/dialog.tsx';
import { focusNextSearch } from './history/search-focus.ts';
import { PAGES } from './places.ts';

const SECOND_KEY_MS = 1500;

const KEYS: [keys: string, does: string][] = [
  ['/', 'Search this list, or purchases'],
  ['↑ ↓', 'Move through a list'],
  ['← →', 'Move through a chart'],
  ['Alt ←', 'Back'],
  ['Alt →', 'Forward'],
  [`${navigator.platform.startsWith('Mac') ? 'Cmd' : 'Ctrl'} Shift F`, 'Freeze spending'],
  ['Esc', 'Close a dialog'],
  ['?', 'These shortcuts'],
];

function isTyping(event: KeyboardEvent): boolean {
  // The event's own target would be the host of the editor's shadow root.
  const [target] = event.composedPath();
  const fields = 'input:not([type=radio], [type=checkbox]), textarea, select';
  return target instanceof HTMLElement && (target.isContentEditable || target.matches(fields));
}

function search(): void {
  const field = document.querySelector<HTMLElement>('main input[type=search]');
  if (field) return field.focus();
  focusNextSearch();
  window.location.assign('#purchases');
}

function ShortcutList() {
  const toPages = PAGES.map(
    ({ key, title }) => [`G ${key.toUpperCase()}`, key === ',' ? 'Settings' : title] as const,
  );
  return (
    <DoneDialog title="Keyboard shortcuts">
      <div className="shortcuts">
        {[KEYS, toPages].map((list, index) => (
          <dl key={index} className="facts">
            {list.flatMap(([keys, does]) => [
              <dt key={keys}>
                {keys.split(' ').map((key, place) => (
                  <kbd key={place}>{key}</kbd>
                ))}
              </dt>,
              <dd key={does}>{does}</dd>,
            ])}
          </dl>
        ))}
      </div>
    </DoneDialog>
  );
}

/** Listens for the window's shortcuts, and lists them on request. None of them spends or loosens anything. */
export function Shortcuts() {
  const [list, dialog] = useDialog(<ShortcutList />);
  const onAsked = useEffectEvent(list);
  useEffect(() => {
    let goUntil = 0;
    function onKey(event: KeyboardEvent) {
      if (event.ctrlKey || event.metaKey || isTyping(event) || document.querySelector('dialog[open]')) return;
      const key = `${event.altKey ? 'Alt+' : ''}${event.key.toLowerCase()}`;
      const page = event.timeStamp < goUntil ? PAGES.find((one) => one.key === key) : undefined;
      goUntil = key === 'g' && !page ? event.timeStamp + SECOND_KEY_MS : 0;
      if (page) window.location.assign(`#${page.path}`);
      else if (key === '/') search();
      else if (key === '?') onAsked();
      else if (key === 'Alt+arrowleft') window.history.back();
      else if (key === 'Alt+arrowright') window.history.forward();
      else return;
      event.preventDefault();
    }
    window.addEventListener('keydown', onKey);
    return () => window.removeEventListener('keydown', onKey);
  }, []);

  return (
    <>
      <Button look="link" aria-haspopup="dialog" onClick={list}>
        Shortcuts
      </Button>
      {dialog}
    </>
  );
}
