import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { app, protocol, session, type Session } from 'electron';
import { getMimeType } from 'hono/utils/mime';
import type { WindowName } from '../../../shared/bridge.ts';

const SCHEME = 'governor';

const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "font-src 'self'",
  "img-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ');

/** Must be called before the app is ready. A file:// page could read the disk; one on this scheme cannot. */
export function registerPageScheme(): void {
  protocol.registerSchemesAsPrivileged([{ scheme: SCHEME, privileges: { standard: true, secure: true } }]);
}

export function originOf(name: WindowName): string {
  return `${SCHEME}://${name}`;
}

export function pageUrl(name: WindowName): string {
  return `${originOf(name)}/${name}/index.html`;
}

async function serveFile(name: WindowName, request: Request): Promise<Response> {
  const { pathname } = new URL(request.url);
  const isOwnFile = pathname === `/${name}/index.html` || /^\/assets\/\w[\w.-]*$/.test(pathname);
  if (!isOwnFile) return new Response(null, { status: 404 });

  return new Response(await readFile(join(app.getAppPath(), 'out/renderer', pathname)), {
    headers: {
      'Content-Type': getMimeType(pathname) ?? 'application/octet-stream',
      'Content-Security-Policy': CONTENT_SECURITY_POLICY,
      'X-Content-Type-Options': 'nosniff',
    },
  });
}

/**
 * Each window has its own in-memory session, which can load only that window's files. They are sent once `served`
 * resolves.
 */
export function sessionFor(name: WindowName, served: Promise<unknown>): Session {
  const own = session.fromPartition(name);
  if (own.protocol.isProtocolHandled(SCHEME)) return own;

  own.protocol.handle(SCHEME, (request) => served.then(() => serveFile(name, request)));
  own.webRequest.onBeforeRequest(({ url }, answer) =>
    answer({ cancel: !url.startsWith(`${originOf(name)}/`) }),
  );
  return own;
}
