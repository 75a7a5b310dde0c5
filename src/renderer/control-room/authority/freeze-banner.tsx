import { explain } from '../../../shared/explain.ts';
import { count } from '../../../shared/words.ts';
import type { Output } from '../../client/operations.ts';
import { Time } from '../../ui/figures.tsx';
import { Notice } from '../../ui/notice.tsx';
import { ConfirmButton } from '../../ui/operation-button.tsx';
import { Spenders } from './spenders.tsx';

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

/** The operator's own reason stays as it was typed. */
const wordsOf = (cause: Freeze['cause'], reason: string) =>
  cause === 'operator' ? reason : explain(reason).words;

function Unfreeze({ freeze }: { freeze: Freeze }) {
  const advice = new Set(freeze.reasons.flatMap(({ cause }) => CAUSES[cause].advice ?? []));
  return (
    <ConfirmButton
      button={{ children: 'Unfreeze' }}
      title="Lift the freeze?"
      does="Unfreeze"
      operation="unfreeze"
      input={{}}
    >
      <p>Agents can pay again at once, on every network that is on.</p>
      <h3>Why it was frozen</h3>
      {freeze.reasons.map(({ cause, reason }) => (
        <p key={cause + reason} className="quoted verbatim">
          {wordsOf(cause, reason)}
        </p>
      ))}
      {[...advice].map((text) => (
        <Notice key={text} tone="warning">
          {text}
        </Notice>
      ))}
      {freeze.cause === 'tampering' && <Spenders />}
    </ConfirmButton>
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
            {wordsOf(cause, reason)}
          </p>
        ))}
        {unlisted > 0 && <p>Unfreeze shows {count(unlisted, 'earlier reason')} before it lifts anything.</p>}
        <p>
          Since <Time at={freeze.since} />, no agent can pay.{' '}
          {CAUSES[freeze.cause].advice && <a href="#evidence">See the audit</a>}
        </p>
      </div>
      <Unfreeze freeze={freeze} />
    </div>
  );
}
