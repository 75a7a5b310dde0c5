import { count } from '../../../shared/words.ts';
import { type Input, useOperation } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { Dialog, useCloseDialog } from '../../ui/dialog.tsx';
import { Usdc } from '../../ui/figures.tsx';
import { Facts } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';

export type RepeatChoice = Pick<Input<'workflow_run'>, 'fresh' | 'reuse' | 'agent_id'>;

interface RepeatsProps {
  job: Input<'workflow_price'>;
  isUnfinished: boolean;
  onChoose: (way: RepeatChoice) => void;
}

/** Asks whether a run is to pay again for what an earlier one bought. */
export function RepeatsDialog({ job, isUnfinished, onChoose }: RepeatsProps) {
  const query = useOperation('workflow_price', job);
  const buttons = (
    <>
      <Button onClick={useCloseDialog()}>Cancel</Button>
      <Button disabled={!query.data} onClick={() => onChoose({ fresh: true })}>
        Buy everything anew
      </Button>
      <Button look="primary" type="submit" disabled={!query.data}>
        Keep what it bought
      </Button>
    </>
  );
  return (
    <Dialog
      readFirst
      title={
        isUnfinished ? 'The last run is unfinished, and this one differs' : 'Pay again for what was bought?'
      }
      buttons={buttons}
      onSubmit={() => onChoose({ reuse: true, agent_id: query.data?.repeats?.agent_id })}
    >
      <Loaded query={query}>
        {({ repeats, total, is_complete }) => {
          const kept = repeats?.is_exact ? BigInt(repeats.amount) : 0n;
          const cost = (atomic: bigint) => (
            <>
              At most <Usdc atomic={String(atomic > 0n ? atomic : 0n)} />
              {!is_complete && ', and the steps whose price is not known'}
            </>
          );
          return (
            <>
              {repeats && (
                <p>
                  This {repeats.is_exact ? 'would repeat' : 'may repeat up to'}{' '}
                  {count(repeats.purchases, 'purchase')} for <Usdc atomic={repeats.amount} />, which{' '}
                  <a href={`#workflows/${repeats.run_id}`}>an earlier run</a> made.
                  {repeats.agent_id !== job.agent_id &&
                    ` To keep them, it runs as ${repeats.agent_id}, as that run did.`}
                </p>
              )}
              <Facts
                facts={{
                  'Keeping what it bought':
                    repeats?.is_exact === false
                      ? 'Only what is new or changed is paid for'
                      : cost(BigInt(total) - kept),
                  'Buying everything anew': cost(BigInt(total)),
                }}
              />
              {isUnfinished && (
                <p className="muted">To go on with that run as it was, open it under Runs and resume it.</p>
              )}
            </>
          );
        }}
      </Loaded>
    </Dialog>
  );
}
