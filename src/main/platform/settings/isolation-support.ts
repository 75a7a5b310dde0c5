import { existsSync } from 'node:fs';

const INSTEAD =
  'Instead, run your agents as another user, in a container or in a virtual machine, and give them only a token. Or run Governor on another machine, and connect to it as a server.';

/** Null where Governor can be isolated. Otherwise it says what to do instead. */
export const whyNoIsolation = (): string | null =>
  process.platform === 'linux' && existsSync('/run/systemd/system')
    ? null
    : `Isolation needs Linux with systemd running, which this computer does not have. ${INSTEAD}`;
