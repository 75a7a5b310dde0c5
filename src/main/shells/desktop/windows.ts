import { join } from 'node:path';
import { app, BrowserWindow, type IpcMainInvokeEvent, nativeTheme, screen } from 'electron';
import { channel, type WindowName } from '../../../shared/bridge.ts';
import { describeError, type Log } from '../../platform/log/log.ts';
import { coalesce } from './coalesce.ts';
import { originOf, pageUrl, sessionFor } from './pages.ts';
import { reviveOnCrash } from './revive.ts';
import { guardUnsaved } from './unsaved.ts';
import { type UserFile, userFile } from './user-file.ts';
import { fitOnScreen, type WindowStates, windowStatesSchema } from './window-state.ts';

/** Arguments come from a renderer, so each handler checks its own. */
type Handlers = Record<string, (...args: unknown[]) => unknown>;

type HandlersByWindow = Partial<Record<WindowName, (window: BrowserWindow) => Handlers>>;

export type Windows = ReturnType<typeof manageWindows>;

const SHAPES = {
  'control-room': { title: 'Governor', width: 1280, height: 860 },
  'vendor-console': { title: 'Vendor console', width: 1000, height: 720 },
};

const REDRAW_INTERVAL_MS = 200;

function isOwnPage(event: IpcMainInvokeEvent, name: WindowName): boolean {
  return event.senderFrame === event.sender.mainFrame && event.senderFrame.origin === originOf(name);
}

function createWindow(
  name: WindowName,
  served: Promise<unknown>,
  saved: WindowStates[WindowName],
): BrowserWindow {
  const screens = screen.getAllDisplays().map(({ workArea }) => workArea);
  const window = new BrowserWindow({
    title: SHAPES[name].title,
    ...fitOnScreen(saved?.bounds ?? SHAPES[name], screen.getPrimaryDisplay().workArea, screens),
    minWidth: 900,
    minHeight: 560,
    icon: join(app.getAppPath(), 'resources/icon.png'),
    // The page's own background, so that no white frame shows before it paints.
    backgroundColor: nativeTheme.shouldUseDarkColors ? '#141414' : '#f5f4ef',
    webPreferences: {
      session: sessionFor(name, served),
      preload: join(app.getAppPath(), 'out/preload', `${name}.cjs`),
      sandbox: true,
      contextIsolation: true,
      nodeIntegration: false,
      spellcheck: false,
      devTools: !app.isPackaged,
    },
  });
  if (saved?.maximized) window.maximize();
  const contents = window.webContents;
  contents.once('did-navigate', () => contents.setZoomLevel(saved?.zoom ?? 0));

  return window;
}

/** Handlers go on the window's own `ipc` and never on `ipcMain`, so that no other window can reach them. */
function answerRequests({ webContents }: BrowserWindow, name: WindowName, handlers: Handlers = {}): void {
  for (const [request, handle] of Object.entries(handlers)) {
    webContents.ipc.handle(channel(name, request), (event, ...args: unknown[]) => {
      if (!isOwnPage(event, name)) throw new Error(`Only the ${name} page may ask for ${request}.`);
      return handle(...args);
    });
  }
}

function remember(states: UserFile<WindowStates>, name: WindowName, window: BrowserWindow): void {
  if (window.webContents.isDestroyed()) return;
  const [bounds, maximized] = [window.getNormalBounds(), window.isMaximized()];
  states.write({ ...states.read(), [name]: { bounds, maximized, zoom: window.webContents.getZoomLevel() } });
}

export function manageWindows(log: Log) {
  const served = Promise.withResolvers<HandlersByWindow>();
  const open = new Map<WindowName, BrowserWindow>();
  const states = userFile('windows', windowStatesSchema, {}, log);
  let isClosed = false;

  /** A page that is loaded keeps its state, since only its hash changes. */
  function load(window: BrowserWindow, name: WindowName, route: string | undefined): void {
    const url = pageUrl(name) + (route ? `#${route}` : '');
    if (window.webContents.getURL() === url) return;
    // A load also fails when the window is closed during it.
    window.loadURL(url).catch((error: unknown) => window.isDestroyed() || log(describeError(error)));
  }

  function create(name: WindowName): BrowserWindow {
    const window = createWindow(name, served.promise, states.read()[name]);
    void served.promise.then(
      (handlers) => window.isDestroyed() || answerRequests(window, name, handlers[name]?.(window)),
    );
    answerRequests(window, name, { setUnsaved: guardUnsaved(window) });
    open.set(name, window);
    window.on('close', () => remember(states, name, window));
    reviveOnCrash(window, name, log);
    return window.once('closed', () => open.delete(name));
  }

  const changeNotifier = (name: WindowName) =>
    coalesce(() => {
      // A closing window's page goes a moment before the window does.
      const contents = open.get(name)?.webContents;
      if (contents && !contents.isDestroyed()) contents.send(channel(name, 'changed'));
    }, REDRAW_INTERVAL_MS);
  const notifiers = {
    'control-room': changeNotifier('control-room'),
    'vendor-console': changeNotifier('vendor-console'),
  };

  return {
    /** A window that is opened before this call stays blank until then. */
    serve: served.resolve,
    /** Opens the window, or brings it to the front. shared/routes.ts has the format of `route`. */
    show(name: WindowName, route?: string) {
      if (isClosed) return;
      const window = open.get(name);
      if (!window) return load(create(name), name, route);
      if (route) load(window, name, route);
      if (window.isMinimized()) window.restore();
      window.show();
    },
    /** It is throttled, so it may be called for every change. */
    notifyChanged: (name: WindowName) => notifiers[name](),
    /** No window opens after this. */
    closeAll() {
      isClosed = true;
      for (const [name, window] of open) {
        remember(states, name, window);
        window.destroy();
      }
    },
  };
}
