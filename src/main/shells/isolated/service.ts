// The core of an isolated install, as systemd runs it.
import { EventEmitter, once, setMaxListeners } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { getRequestListener } from '@hono/node-server';
import { badSetting, messageOf } from '../../../shared/errors.ts';
import { createLog } from '../../platform/log/log.ts';
import { ISOLATED, PASSED_SOCKET, readIsolation } from '../../platform/storage/isolation.ts';
import { readSettings } from '../../platform/settings/settings.ts';
import { openCore } from '../core.ts';
import { createOperatorRoutes, type ServiceEvents } from './routes.ts';

const RETRY_MS = 3_000;

/** Runs until `stop`. It answers even if the core cannot open, so that a key can be exported and a backup restored. */
export async function runService(stop: AbortSignal): Promise<void> {
  const isolation = readIsolation();
  if (isolation?.stage !== 'isolated') throw badSetting('No data is isolated. Run: sudo governor isolate');
  const settings = readSettings({ dataDir: ISOLATED.dataDir, port: isolation.port });
  if (existsSync(ISOLATED.unlockFile)) settings.unlockFile = ISOLATED.unlockFile;
  const log = createLog(settings);

  const events: ServiceEvents = new EventEmitter();
  events.setMaxListeners(0);
  const core = await openCore(settings, {
    portWasChosen: true,
    isRecovering: true,
    onChange: (side) => events.emit('event', side === 'buyer' ? 'changed' : 'vendor-changed'),
    onOrder: (order) => events.emit('event', order),
    onUpgrade: () => log('The stored data is being upgraded.', 'INFO'),
  });
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const handle = getRequestListener(createOperatorRoutes(core, events, closing.signal).fetch);
  const server = createServer({ requestTimeout: 0 }, (request, response) => void handle(request, response));
  await once(server.listen(PASSED_SOCKET), 'listening');

  let logged: string | undefined;
  while (!stop.aborted) {
    const failure = await core.apiUrl().then(
      () => null,
      (error: unknown) => error,
    );
    if (failure && logged !== messageOf(failure)) log((logged = messageOf(failure)), 'ERROR');
    await sleep(RETRY_MS, null, { signal: stop }).catch(() => {});
    // Damage waits for the operator. A busy port or a full disk may pass by itself.
    if (failure && !stop.aborted && (await core.damage()) === null) await core.retry();
  }
  await core.close();
  closing.abort();
  server.close().closeAllConnections();
}
