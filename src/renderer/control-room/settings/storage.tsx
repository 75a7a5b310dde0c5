import { useState } from 'react';
import { counted } from '../../../shared/words.ts';
import { type Output, useOperation } from '../../client/operations.ts';
import { DialogButton, OperationDialog } from '../../ui/dialog.tsx';
import { Checkbox, useTexts, WholeField, wholeOf } from '../../ui/fields.tsx';
import { Card, Facts, Setting } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';

type Storage = Output<'get_storage'>;

const megabytes = (count: number) => `${count.toLocaleString()} MB`;

function RetentionDialog({ storage }: { storage: Storage }) {
  const [days, setDays] = useState(String(storage.retention_days ?? ''));
  const [removesEarlier, setRemovesEarlier] = useState(storage.remove_earlier);
  return (
    <OperationDialog
      title="How long goods and inputs are kept"
      does="Save"
      operation="set_storage"
      input={{ retention_days: wholeOf(days) ?? null, remove_earlier: removesEarlier }}
    >
      <WholeField
        optional
        label="Days"
        hint="Leave it empty to keep them for good. What is older is removed as soon as you save, and cannot be brought back."
        value={days}
        onChange={setDays}
      />
      {storage.has_earlier && (
        <Checkbox checked={removesEarlier} onChange={setRemovesEarlier}>
          Also remove what an earlier version of Governor stored
        </Checkbox>
      )}
    </OperationDialog>
  );
}

function SharesDialog({ storage }: { storage: Storage }) {
  const [{ records, data }, bind] = useTexts({
    records: String(storage.daily_records_mb),
    data: String(storage.daily_data_mb),
  });
  return (
    <OperationDialog
      title="Each agent's share of disk"
      does="Save"
      operation="set_storage"
      input={{ daily_records_mb: wholeOf(records), daily_data_mb: wholeOf(data) }}
    >
      <p>Every agent, together with its sub-agents, may store this much in 24 hours.</p>
      <WholeField
        label="Records, in MB"
        hint="Sessions, refusals, sub-agents and transcripts. They stay for good."
        {...bind('records')}
      />
      <WholeField label="Data, in MB" hint="Goods, inputs, facts and tasks." {...bind('data')} />
    </OperationDialog>
  );
}

export function StorageCard() {
  return (
    <Card title="Disk">
      <Loaded query={useOperation('get_storage', {})}>
        {(storage) => (
          <>
            <Setting
              actions={
                <DialogButton dialog={<RetentionDialog storage={storage} />}>Change how long</DialogButton>
              }
            >
              Goods and inputs are kept for{' '}
              {storage.retention_days === null ? 'good' : counted(storage.retention_days, 'day')}.{' '}
              {storage.has_earlier && 'Those that an earlier version stored are not removed. '}
              The record of each payment always stays.
            </Setting>
            <Setting
              actions={
                <DialogButton dialog={<SharesDialog storage={storage} />}>Change the share</DialogButton>
              }
            >
              In 24 hours an agent and its sub-agents may store {megabytes(storage.daily_records_mb)} of
              records and {megabytes(storage.daily_data_mb)} of data.
            </Setting>
            <Facts
              facts={Object.fromEntries(
                storage.agents
                  .filter(({ records_mb, data_mb }) => records_mb + data_mb > 0)
                  .map(({ name, records_mb, data_mb }) => [
                    name,
                    `${megabytes(records_mb)} of records and ${megabytes(data_mb)} of data`,
                  ]),
              )}
            />
          </>
        )}
      </Loaded>
    </Card>
  );
}

export function RaiseShare() {
  const storage = useOperation('get_storage', {}).data;
  return (
    <DialogButton small dialog={storage && <SharesDialog storage={storage} />}>
      Raise the share
    </DialogButton>
  );
}
