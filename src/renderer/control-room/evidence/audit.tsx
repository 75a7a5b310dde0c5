import { hasCode } from '../../../shared/errors.ts';
import { count } from '../../../shared/words.ts';
import { useAction, useOperation } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { Copyable } from '../../ui/copy.tsx';
import { Time } from '../../ui/figures.tsx';
import { Card, Facts, Setting } from '../../ui/layout.tsx';
import { ErrorNotice, Explained, Notice } from '../../ui/notice.tsx';

export function Audit() {
  const verify = useAction('verify_audit');
  const repair = useAction('repair_ledger', () => verify.mutate({}));
  const freeze = useOperation('get_attention', {}).data?.freeze;
  const isFrozenByTampering = freeze?.cause === 'tampering';
  const foundTampering = hasCode(verify.error, 'LEDGER_TAMPERED');

  const verifyButton = (
    <Button look="primary" busy={verify.isPending} onClick={() => verify.mutate({})}>
      Verify
    </Button>
  );
  const repairButton = (
    <Button busy={repair.isPending} onClick={() => repair.mutate({})}>
      Repair
    </Button>
  );
  return (
    <Card title="Audit">
      <Setting actions={verifyButton}>
        Replays the journal, and names the first entry or total that was changed, removed or cut off.
      </Setting>
      {foundTampering && isFrozenByTampering ? (
        <Notice tone="bad" title="The ledger was tampered with">
          <Explained message={freeze.reason} />
        </Notice>
      ) : (
        <ErrorNotice title="The audit did not pass" error={verify.error} />
      )}
      {repair.data && <Notice title={`Repaired ${count(repair.data.rows_mended, 'row')}`} />}
      {verify.data && (
        <>
          <Notice tone="good" title="The ledger is sound">
            At <Time at={verify.submittedAt} />, the books matched all {verify.data.entries.toLocaleString()}{' '}
            journal entries, {verify.data.seals.toLocaleString()} of them sealed with the passphrase.
            {isFrozenByTampering && ' Spending stays frozen until you unfreeze it.'}
          </Notice>
          <Facts facts={{ 'Last hash': <Copyable text={verify.data.head} what="the last hash" /> }} />
        </>
      )}
      {(foundTampering || (isFrozenByTampering && !verify.data)) && (
        <Setting actions={repairButton}>
          Repair rewrites the rows that differ from the journal. If the journal itself is damaged, restore a
          backup.
        </Setting>
      )}
      <ErrorNotice title="It could not be repaired" error={repair.error} />
    </Card>
  );
}
