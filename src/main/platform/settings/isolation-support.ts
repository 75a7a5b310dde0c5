import { existsSync } from 'node:fs';

const INSTEAD =
  'Here, run your agents as another user, in a container or in a virtual machine, and give them only a token. Or run `governor serve` on another machine, and operate it with `governor remote connect`.';

/** Null where Governor can be isolated. Otherwise it says what to do instead. */
export const whyNoIsolation = (): string | null =>
  process.platform === 'linux' && existsSync('/run/systemd/system')
    ? null
    : `Isolation needs Linux with systemd running. ${INSTEAD}`;
