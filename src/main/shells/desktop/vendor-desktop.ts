import { app, Menu } from 'electron';
import { hasCode } from '../../../shared/errors.ts';
import { serveVendorAdmin } from '../server/vendor-admin.ts';
import type { Settings } from '../../platform/settings/settings.ts';
import { openVendorAlone } from '../../vendor-alone.ts';
import type { Flags } from './flags.ts';
import { vendorConsoleRequests } from './requests.ts';
import { restoreTheme } from './theme.ts';
import { RELOAD_ITEM } from './unsaved.ts';
import { manageWindows } from './windows.ts';

/** Opens the vendor and its console, and no buyer. Closing the window closes the shop. */
export async function startVendorDesktop(
  settings: Settings,
  { sealKey, localChain }: Flags,
  opened: AsyncDisposableStack,
): Promise<void> {
  const vendor = opened.adopt(openVendorAlone(settings, { isDaemon: true, sealKey }), ({ close }) => close());
  await serveVendorAdmin(vendor, opened);
  await vendor.start(localChain).catch((error: unknown) => {
    // The console offers to unlock it.
    if (!hasCode(error, 'VENDOR_LOCKED')) throw error;
  });

  const windows = manageWindows(vendor.log);
  windows.serve({ 'vendor-console': (window) => vendorConsoleRequests(vendor.dispatch, window) });
  opened.defer(() => windows.closeAll());
  opened.defer(vendor.onChange(() => windows.notifyChanged('vendor-console')));

  restoreTheme(vendor.log);
  const first = process.platform === 'darwin' ? 'appMenu' : 'fileMenu';
  const view = {
    label: 'View',
    submenu: [...(['resetZoom', 'zoomIn', 'zoomOut'] as const).map((role) => ({ role })), RELOAD_ITEM],
  };
  Menu.setApplicationMenu(Menu.buildFromTemplate([{ role: first }, { role: 'editMenu' }, view]));
  const show = () => windows.show('vendor-console');
  app.on('second-instance', show);
  show();
}
