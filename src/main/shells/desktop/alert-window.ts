// Governor's own notifications, for a desktop that does not show them: a small window in a corner, over other apps.
// A message box would take the keyboard, and on macOS it would stop the main process, and so every payment.
import { BrowserWindow, screen, session } from 'electron';
import type { Place } from '../../../shared/bridge.ts';
import { printable } from '../../../shared/quoted.ts';
import type { Message } from '../../features/monitoring/alerts/alerts.ts';

const PAGE_URL = 'governor://alerts/';
const SIZE = { width: 400, height: 240 };
const MARGIN = 16;
const MOST_LISTED = 20;
const MOST_CHARACTERS = 400;

const HEAD = `<!doctype html><html lang="en"><title>Governor notifications</title>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
  :root { color-scheme: light dark; background: light-dark(#f5f4ef, #141414); font: 14px/1.4 system-ui; }
  body { margin: 0; overflow-wrap: anywhere; }
  article { padding: 12px 16px; border-bottom: 1px solid #8886; border-left: 4px solid #f26a1b; }
  h1 { margin: 0; font-size: 15px; }
  p { margin: 4px 0 8px; }
  a { margin-right: 16px; color: light-dark(#a63d00, #ff9a57); font-weight: 600; }
</style>`;

const escaped = (text: string) => text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

const articleOf = ([id, { title, body }]: [number, Message]) =>
  `<article><h1>${escaped(title)}</h1><p>${escaped(printable(body, MOST_CHARACTERS))}</p>
    <a href="#open/${id}">Open</a><a href="#dismiss/${id}">Dismiss</a></article>`;

export function createAlertWindow(open: (place: Place) => void) {
  const listed = new Map<number, Message>();
  let lastId = 0;
  let own: Electron.Session | undefined;
  let window: BrowserWindow | undefined;

  function openSession(): Electron.Session {
    const opened = session.fromPartition('alerts');
    opened.webRequest.onBeforeRequest(({ url }, answer) => answer({ cancel: url !== PAGE_URL }));
    // After a failed start and a restore, the desktop is started a second time.
    if (opened.protocol.isProtocolHandled('governor')) opened.protocol.unhandle('governor');
    opened.protocol.handle('governor', () => {
      const page = `${HEAD}<main>${[...listed].toReversed().map(articleOf).join('')}</main>`;
      return new Response(page, { headers: { 'content-type': 'text/html; charset=utf-8' } });
    });
    return opened;
  }

  function onChoice(_event: unknown, url: string): void {
    const [, action, id] = /#(open|dismiss)\/(\d+)$/.exec(url) ?? [];
    const message = listed.get(Number(id));
    if (!message) return;
    listed.delete(Number(id));
    if (action === 'open') open(message.place);
    // A page cannot be replaced while it reports its own navigation.
    setImmediate(draw);
  }

  function create(): BrowserWindow {
    const { x, y, width } = screen.getPrimaryDisplay().workArea;
    const created = new BrowserWindow({
      ...SIZE,
      x: x + width - SIZE.width - MARGIN,
      y: y + MARGIN,
      show: false,
      alwaysOnTop: true,
      fullscreenable: false,
      acceptFirstMouse: true,
      // It may quote a seller, so it has no bridge, and its policy allows no script.
      webPreferences: { session: (own ??= openSession()), sandbox: true, spellcheck: false },
    });
    created.removeMenu();
    created.webContents.on('did-navigate-in-page', onChoice);
    return created.once('closed', () => {
      window = undefined;
      listed.clear();
    });
  }

  function draw(): void {
    if (listed.size === 0) return window?.destroy();
    window ??= create();
    // A load fails when the next one replaces it.
    window.loadURL(PAGE_URL).catch(() => {});
    window.showInactive();
  }

  return {
    show(message: Message): void {
      listed.set(++lastId, message);
      listed.delete(lastId - MOST_LISTED);
      draw();
    },
    close: () => window?.destroy(),
  };
}
