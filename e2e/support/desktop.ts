import { join, resolve } from 'node:path';
import {
  _electron,
  test as base,
  expect,
  type ElectronApplication,
  type Locator,
  type Page,
} from '@playwright/test';
import { PAGES } from '../../src/renderer/control-room/places.ts';
import { scratchDirectory } from '../../test/support/scratch.ts';
import { tearDown } from '../../test/support/teardown.ts';

export { expect };

/** Keeps a test's notifications off the developer's own desktop. */
const OFF_THE_BUS = { DBUS_SESSION_BUS_ADDRESS: 'disabled:' };

export type Desktop = Awaited<ReturnType<typeof attach>>;

/** The command line of the built app, on free ports and a data directory inside `scratch`. */
export function appArguments(scratch: string) {
  const asRoot = process.getuid?.() === 0;
  return [
    resolve('.'),
    '--data-dir',
    join(scratch, 'data'),
    '--port',
    '0',
    ...(asRoot ? ['--no-sandbox'] : []),
  ];
}

/** Calls an operation through a window's own bridge, and gives the reply. */
export function call(page: Page, name: string, input: object = {}): Promise<any> {
  return page.evaluate(([name, input]) => (window as any).governor.call(name, input), [name, input]);
}

/** Like `call`, for setting a test up: it must succeed, and its data is given. */
export async function must(page: Page, name: string, input: object = {}) {
  const reply = await call(page, name, input);
  expect(reply, name).toMatchObject({ ok: true });
  return reply.data;
}

/** The big figure under a label. */
export function figure(page: Page | Locator, label: string) {
  return page.getByRole('figure', { name: label }).locator('.stat-value');
}

/** Presses a button by its whole name. */
export function press(within: Page | Locator, name: string) {
  return within.getByRole('button', { name, exact: true }).click();
}

export function card(page: Page, name: string) {
  return page.getByRole('region', { name, exact: true });
}

/**
 * The inspector runs a function by interrupting whatever the main process is doing, and holds its result so weakly that a
 * garbage collection can take it before that work ends. So each function waits for a turn of the event loop.
 */
export function evaluateInTurn(app: ElectronApplication) {
  for (const method of ['evaluate', 'evaluateHandle'] as const) {
    const evaluate: (...args: any[]) => Promise<any> = app[method].bind(app);
    app[method] = (work: unknown, argument?: unknown) =>
      evaluate(
        async (electron: unknown, [source, argument]: [string, unknown]) => {
          await new Promise(setImmediate);
          return process.getBuiltinModule('node:vm').runInThisContext(`(${source})`)(electron, argument);
        },
        [String(work), argument],
      );
  }
}

async function attach(app: ElectronApplication) {
  const room = await app.firstWindow();
  await room.getByRole('heading', { name: 'Overview' }).waitFor();
  await expect(room.locator('.loading:visible')).toHaveCount(0);
  const apiUrl = (): Promise<string> => room.evaluate(() => (window as any).governor.getApiUrl());

  /** Gives a function that calls the HTTP API with an agent's token. */
  async function asAgent(token: string) {
    const url = await apiUrl();
    const headers = { Authorization: `Bearer ${token}`, 'Content-Type': 'application/json' };
    return async (name: string, input: object): Promise<any> =>
      (await fetch(`${url}/v1/${name}`, { method: 'POST', headers, body: JSON.stringify(input) })).json();
  }

  return {
    app,
    /** The control room. */
    room,

    /**
     * Clicks through to a page, named by its title or its path. It waits for the page to change, so that nothing that
     * follows is found on the one before.
     */
    async goTo(this: void, name: string) {
      const page = PAGES.find(({ title, path }) => title === name || path === name.toLowerCase());
      if (!page) throw new Error(`The control room has no page "${name}".`);
      const { place } = page;
      const steps = [['Places', place.title], ...(place.pages.length > 1 ? [[place.title, page.title]] : [])];
      for (const [list, title] of steps) {
        const link = room.getByRole('navigation', { name: list }).getByRole('link', { name: title });
        const isThere = title !== page.title && (await link.getAttribute('aria-current'));
        if (!isThere) await link.click();
        await expect(link).toHaveAttribute('aria-current', 'page');
      }
    },

    async openVendorConsole() {
      const opening = app.waitForEvent('window');
      await room.getByRole('button', { name: 'Vendor console' }).click();
      const page = await opening;
      await page.getByRole('heading', { name: 'Vendor console' }).waitFor();
      return page;
    },

    /** Playwright cannot reach a native dialog, so this answers for the user. Null cancels. */
    answerSaveDialog: (filePath: string | null) =>
      app.evaluate(({ dialog }, filePath) => {
        dialog.showSaveDialog = async () => ({ canceled: filePath === null, filePath: filePath ?? '' });
      }, filePath),

    /** The same, for choosing a file or folder that exists. */
    answerOpenDialog: (path: string | null) =>
      app.evaluate(({ dialog }, path) => {
        dialog.showOpenDialog = async () => ({ canceled: path === null, filePaths: path ? [path] : [] });
      }, path),

    answerMessageBox: (button: string) =>
      app.evaluate(({ dialog }, button) => {
        dialog.showMessageBox = async (...args: any[]) => ({
          response: args.at(-1).buttons?.indexOf(button),
          checkboxChecked: false,
        });
      }, button),

    /** Keeps links from reaching a browser. Gives a function that lists them. */
    async recordLinks() {
      const links = await app.evaluateHandle(({ shell }) => {
        const opened: string[] = [];
        shell.openExternal = async (url) => void opened.push(url);
        return opened;
      });
      return () => links.jsonValue();
    },

    apiUrl,
    asAgent,

    /** Adds an agent, and gives a function that calls the HTTP API as that agent. */
    addAgent: async (name: string, grant: object = {}) =>
      asAgent((await must(room, 'add_agent', { name, ...grant })).token),
  };
}

interface Fixtures {
  /** A folder for this test. The app's data directory is `data` inside it. */
  scratch: string;
  /** Starts the app. After `app.close()`, calling it again is a restart on the same data. `preload` runs in the main process first. */
  launch: (options?: {
    args?: string[];
    preload?: string;
    env?: Record<string, string>;
    executablePath?: string;
  }) => Promise<Desktop>;
  /** The app on its first run. */
  desktop: Desktop;
}

export const test = base.extend<Fixtures>({
  async scratch({}, use) {
    await use(scratchDirectory());
    await tearDown();
  },

  async launch({ scratch }, use) {
    const apps: ElectronApplication[] = [];
    const uncaught: Error[] = [];
    const inherited = Object.entries(process.env).filter(
      ([name]) => !/^(GOVERNOR|GEMINI|GOOGLE)_/.test(name),
    );
    await use(async ({ args = [], preload, env, executablePath } = {}) => {
      const app = await _electron.launch({
        executablePath,
        args: [...(preload ? ['-r', preload] : []), ...appArguments(scratch), ...args],
        // Away from any .env in the checkout.
        cwd: scratch,
        env: { ...(Object.fromEntries(inherited) as Record<string, string>), ...OFF_THE_BUS, ...env },
        // Otherwise Playwright forces the light theme.
        colorScheme: null,
      });
      apps.push(app);
      evaluateInTurn(app);
      // A test may end with a form half filled in. Quitting would wait for an answer about it.
      const close = app.close.bind(app);
      app.close = async () => {
        await Promise.allSettled(app.windows().map((page) => page.evaluate('governor.setUnsaved(null)')));
        await close();
      };
      // Off the bus, Governor would open a window for each, over the one that is being tested.
      if (!env?.DBUS_SESSION_BUS_ADDRESS) {
        await app.evaluate(({ Notification }) => {
          Notification.isSupported = () => true;
          Notification.prototype.show = () => {};
        });
      }
      app.context().on('weberror', (error) => uncaught.push(error.error()));
      return attach(app);
    });
    for (const app of apps) await app.close();
    expect(uncaught).toEqual([]);
  },

  desktop: async ({ launch }, use) => use(await launch()),
});
