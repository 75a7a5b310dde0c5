// Reads a snapshot after changes, at most once a second under any load, and passes it to the alerts and the tray.
import { messageOf } from '../../../../shared/errors.ts';
import type { Log } from '../../../platform/log/log.ts';
import type { Dispatch } from '../../../platform/operations/dispatch.ts';
import type { PaidOrder } from '../../vendor/views.ts';
import { orderAlert } from './alerts.ts';
import { readSnapshot } from './snapshot.ts';
import { type Status, statusOf, unknownStatus } from './status.ts';
import { type ThrottleParts, createAlertThrottle } from './throttle.ts';

interface AlertPollerParts extends ThrottleParts {
  dispatch: Dispatch;
  onStatus: (status: Status) => void;
  log: Log;
}

const PAUSE_MS = 1000;
/** Old spending leaves a daily cap with no change notice, so an idle core is polled too. */
const IDLE_MS = 60_000;
const RETRY_MS = 10_000;

export function startAlertPoller({ dispatch, onStatus, log, ...parts }: AlertPollerParts) {
  const throttle = createAlertThrottle(parts);
  let [isBusy, hasChanged, isClosed, isFailing] = [false, false, false, false];
  let after: number | undefined;
  let timer: NodeJS.Timeout | undefined;

  async function read(): Promise<void> {
    try {
      const snapshot = await readSnapshot(dispatch, after);
      if (isClosed) return;
      [after, isFailing] = [snapshot.next, false];
      throttle.consider(snapshot);
      onStatus(statusOf(snapshot));
    } catch (error) {
      if (isClosed) return;
      if (!isFailing) log(`Alerts wait until the ledger can be read: ${messageOf(error)}`);
      isFailing = true;
      onStatus(unknownStatus(error));
    }
  }

  function poll(): void {
    hasChanged = isBusy;
    if (isBusy || isClosed) return;
    isBusy = true;
    clearTimeout(timer);
    void read().then(() => {
      if (!isClosed) timer = setTimeout(endPause, PAUSE_MS);
    });
  }

  function endPause(): void {
    isBusy = false;
    if (hasChanged) poll();
    else timer = setTimeout(poll, isFailing ? RETRY_MS : IDLE_MS);
  }

  poll();
  return {
    /** It is throttled, so it may be called for every change. */
    poll,
    onOrder: (order: PaidOrder) => {
      if (!isClosed) throttle.announce(orderAlert(order));
    },
    close(): void {
      isClosed = true;
      clearTimeout(timer);
      throttle.close();
    },
  };
}
