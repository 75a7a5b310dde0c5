// Restrictions on every session and page. They apply from creation, so that a new kind of window cannot miss them.
import { app } from 'electron';

const prevent = (event: { preventDefault(): void }) => event.preventDefault();

/** Must be called before the app is ready, which is when the default session is made. */
export function lockDownPages(): void {
  app.on('session-created', (session) => {
    // Without this, Chromium downloads a spelling dictionary.
    session.setSpellCheckerLanguages([]);
    // A window's own session replaces this with one that lets its own files through.
    session.webRequest.onBeforeRequest((_request, answer) => answer({ cancel: true }));
    session.setPermissionCheckHandler(() => false);
    session.setPermissionRequestHandler((_contents, _permission, answer) => answer(false));
    session.setDevicePermissionHandler(() => false);
    session.on('will-download', prevent);
  });

  app.on('web-contents-created', (_event, contents) => {
    contents.setWindowOpenHandler(() => ({ action: 'deny' }));
    contents.on('will-frame-navigate', prevent);
    contents.on('will-redirect', prevent);
    contents.on('will-attach-webview', prevent);
    // Neither the content security policy nor `webRequest` sees WebRTC's packets.
    contents.setWebRTCIPHandlingPolicy('disable_non_proxied_udp');
  });
}
