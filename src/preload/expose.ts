import { contextBridge, ipcRenderer } from 'electron';
import { channel, type RequestsOf, type WindowName } from '../shared/bridge.ts';

/** Gives the page these requests and news of changes. It never sees `ipcRenderer`, so it can name no other channel. */
export function expose<Name extends WindowName>(
  windowName: Name,
  requests: (keyof RequestsOf[Name] & string)[],
) {
  const invokers = [...requests, 'setUnsaved'].map(
    (request) =>
      [request, (...args: unknown[]) => ipcRenderer.invoke(channel(windowName, request), ...args)] as const,
  );
  contextBridge.exposeInMainWorld('governor', {
    ...Object.fromEntries(invokers),
    onChange(listener: () => void) {
      const withoutEvent = () => listener();
      ipcRenderer.on(channel(windowName, 'changed'), withoutEvent);
      return () => void ipcRenderer.off(channel(windowName, 'changed'), withoutEvent);
    },
  });
}
