import { useOperation } from '../../client/operations.ts';
import { useDebounced } from '../../client/debounced.ts';
import { OperationDialog } from '../../ui/dialog.tsx';
import { TextField, useTexts } from '../../ui/fields.tsx';
import { Notice } from '../../ui/notice.tsx';
import { useOwner } from '../owners.tsx';
import { useActionFields } from './action-fields.tsx';

function Preview(asked: { schedule: string; agent_id?: string }) {
  const { data, error } = useOperation('scheduler_preview', asked, { keepPrevious: true });
  if (error)
    return (
      <Notice tone="warning" title="Not understood">
        {error.message}
      </Notice>
    );
  return (
    data && (
      <Notice tone="good" title={data.understood}>
        {data.next_times_local.map((time) => (
          <p key={time}>{time}</p>
        ))}
        {data.next_times.length === 0 &&
          'A linked sensor watches for this, and the task fires when it happens.'}
      </Notice>
    )
  );
}

interface WhenProps {
  schedule: string;
  agent_id?: string;
  onChange: (text: string) => void;
}

export function WhenField({ schedule, agent_id, onChange }: WhenProps) {
  const debounced = useDebounced(schedule.trim());
  return (
    <>
      <TextField
        label="When"
        hint="“every weekday at 17:30”, “in 10 minutes”, cron, or “when lead/2 grows by 10”."
        maxLength={300}
        value={schedule}
        ifEmpty="Say when, such as “every day at 9am”."
        onChange={onChange}
      />
      {debounced && <Preview schedule={debounced} agent_id={agent_id} />}
    </>
  );
}

export function AddSchedule() {
  const [agent_id, ownerField] = useOwner('Runs as');
  const [{ schedule, name }, bind] = useTexts({ schedule: '', name: '' });
  const [action, actionFields] = useActionFields(['buy', 'tool', 'plan']);
  const input = { ...action, schedule, agent_id, name: name.trim() || undefined };
  return (
    <OperationDialog title="Schedule a task" does="Schedule" operation="scheduler_create" input={input}>
      <WhenField schedule={schedule} agent_id={agent_id} onChange={bind('schedule').onChange} />
      {actionFields}
      <div className="fields">
        {ownerField}
        <TextField label="Name (optional)" maxLength={200} {...bind('name')} />
      </div>
    </OperationDialog>
  );
}
