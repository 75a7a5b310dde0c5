import { count } from '../../../shared/words.ts';
import { useAction, type Output } from '../../client/operations.ts';
import { ActionDialog, DialogButton } from '../../ui/dialog.tsx';
import { Time } from '../../ui/figures.tsx';
import { Notice } from '../../ui/notice.tsx';

type Freeze = NonNullable<Output<'get_attention'>['freeze']>;

const MOST_IN_BANNER = 3;

const CAUSES: Record<Freeze['cause'], { headline: string; advice: string | null }> = {
  operator: { headline: 'Spending is frozen', advice: null },
  restore: { headline: 'Frozen: a backup was restored', advice: null },
  tampering: {
    headline: 'Frozen: the ledger was tampered with',
    advice:
      'The ledger must pass its audit first: repair it, or restore a backup. Then find out what changed it.',
  },
  unknown_outflow: {
    headline: 'Frozen: money left the wallet unrecorded',
    advice:
      'If you did not move it yourself or restore an older backup, someone else may have the key. Unfreeze, and withdraw what is left at once.',
  },
};

function Unfreeze({ freeze, onClose }: { freeze: Freeze; onClose: () => void }) {
  const unfreeze = useAction('unfreeze', onClose);
  const causes = [...new Set(freeze.reasons.map(({ cause }) => cause))];
  return (
    <ActionDialog
      title="Lift the freeze?"
      does="Unfreeze"
      action={unfreeze}
      onClose={onClose}
      onSubmit={() => unfreeze.mutate({})}
    >
      <p>Agents can pay again at once, on every network that is on.</p>
      {freeze.reasons.map(({ cause, reason }) => (
        <p key={cause + reason} className="quoted verbatim">
          {reason}
        </p>
      ))}
      {causes.map(
        (cause) =>
          CAUSES[cause].advice && (
            <Notice key={cause} tone="warning">
              {CAUSES[cause].advice}
            </Notice>
          ),
      )}
    </ActionDialog>
  );
}

export function FreezeBanner({ freeze }: { freeze: Freeze }) {
  const unlisted = freeze.reasons.length - MOST_IN_BANNER;
  return (
    <div className="freeze-banner" role="alert">
      <div>
        <h2>{CAUSES[freeze.cause].headline}</h2>
        {freeze.reasons.slice(-MOST_IN_BANNER).map(({ cause, reason }) => (
          <p key={cause + reason} className="few-lines">
            {reason}
          </p>
        ))}
        {unlisted > 0 && <p>Unfreeze shows {count(unlisted, 'earlier reason')} before it lifts anything.</p>}
        <p>
          Since <Time at={freeze.since} />, no agent can pay.{' '}
          {CAUSES[freeze.cause].advice && <a href="#evidence">See the evidence</a>}
        </p>
      </div>
      <DialogButton dialog={(close) => <Unfreeze freeze={freeze} onClose={close} />}>Unfreeze</DialogButton>
    </div>
  );
}
