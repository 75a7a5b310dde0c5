// Reads the standing after changes, at a pace that no load can raise, and passes on what it finds.
import { messageOf } from '../../../../shared/errors.ts';
import type { Log } from '../../../platform/log/log.ts';
import type { Dispatch } from '../../../platform/operations/dispatch.ts';
import type { PaidOrder } from '../../vendor/views.ts';
import { orderAlert } from './alerts.ts';
import { type AnnouncerParts, createAnnouncer } from './announcer.ts';
import { readStanding } from './standing.ts';
import { type Status, statusOf, unknownStatus } from './status.ts';

interface LookoutParts extends AnnouncerParts {
  dispatch: Dispatch;
  onStatus: (status: Status) => void;
  log: Log;
}

const REST_MS = 1000;
/** Spending leaves a 24-hour window with no notice of a change. */
const IDLE_MS = 60_000;
const RETRY_MS = 10_000;

export function startLookout({ dispatch, onStatus, log, ...parts }: LookoutParts) {
  const announcer = createAnnouncer(parts);
  let [isBusy, hasChanged, isClosed, isFailing] = [false, false, false, false];
  let after: number | undefined;
  let timer: NodeJS.Timeout | undefined;

  async function read(): Promise<void> {
    try {
      const standing = await readStanding(dispatch, after);
      if (isClosed) return;
      [after, isFailing] = [standing.next, false];
      announcer.consider(standing);
      onStatus(statusOf(standing));
    } catch (error) {
      if (isClosed) return;
      if (!isFailing) log(`Alerts wait until the ledger can be read: ${messageOf(error)}`);
      isFailing = true;
      onStatus(unknownStatus(error));
    }
  }

  function look(): void {
    hasChanged = isBusy;
    if (isBusy || isClosed) return;
    isBusy = true;
    clearTimeout(timer);
    void read().then(() => {
      if (!isClosed) timer = setTimeout(endRest, REST_MS);
    });
  }

  function endRest(): void {
    isBusy = false;
    if (hasChanged) look();
    else timer = setTimeout(look, isFailing ? RETRY_MS : IDLE_MS);
  }

  look();
  return {
    /** Cheap to call for every change. */
    look,
    onOrder: (order: PaidOrder) => {
      if (!isClosed) announcer.announce(orderAlert(order));
    },
    close(): void {
      isClosed = true;
      clearTimeout(timer);
      announcer.close();
    },
  };
}
