// Covers the window while a large ledger is upgraded, since the window's own page cannot load until that ends.
import { BrowserWindow, session, WebContentsView } from 'electron';

const PAGE = `<!doctype html><html lang="en"><title>Upgrading the ledger</title>
<body style="color-scheme: light dark; color: CanvasText; font: 15px system-ui; text-align: center; margin-top: 30vh">
<h1>Upgrading the ledger</h1><progress style="width: 320px; accent-color: #f26a1b"></progress>
<p>This happens once. If it is cut off, nothing is lost, and it begins again at the next start.</p>`;

export function createUpgradeNotice() {
  let shown: { window: BrowserWindow; view: WebContentsView } | undefined;
  let isOver = false;

  function cover(window: BrowserWindow) {
    const own = session.fromPartition('upgrade');
    own.webRequest.onBeforeRequest(({ url }, answer) => answer({ cancel: !url.startsWith('data:') }));
    const view = new WebContentsView({ webPreferences: { session: own, sandbox: true, spellcheck: false } });
    view.setBackgroundColor('#00000000');
    window.contentView.addChildView(view);
    view.webContents.loadURL(`data:text/html,${encodeURIComponent(PAGE)}`).catch(() => {});
    return { window, view };
  }

  return {
    show(this: void, share: number): void {
      const [window] = BrowserWindow.getAllWindows();
      if (!window || isOver || share === 1) return;
      if (shown?.window !== window) shown = cover(window);
      shown.view.setBounds({ ...window.getContentBounds(), x: 0, y: 0 });
      if (!shown.view.webContents.isLoading())
        shown.view.webContents
          .executeJavaScript(`document.querySelector('progress').value = ${share}`)
          .catch(() => {});
    },
    remove(this: void): void {
      isOver = true;
      if (shown && !shown.window.isDestroyed()) shown.window.contentView.removeChildView(shown.view);
      shown?.view.webContents.close();
    },
  };
}
