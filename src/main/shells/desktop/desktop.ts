import { EventEmitter } from 'node:events';
import { powerMonitor } from 'electron';
import type { Settings } from '../../platform/settings/settings.ts';
import type { PaidOrder } from '../../features/vendor/views.ts';
import { OPERATOR } from './actions.ts';
import { startBackground } from './background.ts';
import { openCore } from '../core.ts';
import type { Flags } from './flags.ts';
import { systemKeychain } from './keychain.ts';
import { loginItemFor } from './login.ts';
import { controlRoomRequests, vendorConsoleRequests } from './requests.ts';
import { settingsRequests } from './settings-requests.ts';
import type { Shell } from './shell.ts';
import { createUpgradeNotice } from './upgrade-notice.ts';

/** Opens the core, its HTTP API and the tray behind the shell. Whatever must be closed again goes on `opened`. */
export async function startDesktop(
  { log, windows, actions, chooseTheme, connectMenus }: Shell,
  settings: Settings,
  flags: Flags,
  opened: AsyncDisposableStack,
  isRecovering = false,
): Promise<void> {
  const portWasChosen = flags.port !== undefined;
  const events = new EventEmitter<{ change: []; order: [PaidOrder] }>();
  const upgradeNotice = createUpgradeNotice();
  const core = await openCore(settings, {
    portWasChosen,
    isRecovering,
    keychain: systemKeychain,
    onChange(side) {
      windows.notifyChanged(side === 'buyer' ? 'control-room' : 'vendor-console');
      if (side === 'buyer') events.emit('change');
    },
    onOrder: (order) => events.emit('order', order),
    onUpgrade: upgradeNotice.show,
  }).finally(upgradeNotice.remove);
  opened.defer(core.close);
  opened.defer(() => windows.closeAll());
  connectMenus(core.dispatch);

  const background = startBackground(core.dispatch, actions, log);
  opened.defer(background.close);
  events.on('change', background.onChange).on('order', background.onOrder);

  windows.serve({
    'control-room': (window) => ({
      ...controlRoomRequests(core, { window, openVendorConsole: () => windows.show('vendor-console') }),
      ...settingsRequests(background, actions, loginItemFor(settings, portWasChosen), chooseTheme),
    }),
    'vendor-console': (window) => vendorConsoleRequests(core.dispatch, window),
  });

  // When the operator leaves, the controls lock but agents go on paying.
  const lockControls = () => void core.dispatch('lock', { keep_signing: true }, OPERATOR);
  powerMonitor.on('lock-screen', lockControls);
  powerMonitor.on('suspend', lockControls);
  powerMonitor.on('resume', core.wake);
  powerMonitor.on('resume', background.onChange);
}
