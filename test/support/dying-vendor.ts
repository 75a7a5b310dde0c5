// Makes one call as the vendor. The test kills it on the way.
import { readSettings } from '../../src/main/platform/settings/settings.ts';
import { openVendorAlone } from '../../src/main/vendor-alone.ts';

const { dataDir, call } = JSON.parse(process.argv[2] ?? '');
const vendor = openVendorAlone(readSettings({ dataDir, port: 0 }, {}), { isDaemon: false });
await vendor.dispatch(call[0], call[1], { caller: { role: 'vendor' } });
await vendor.close();
