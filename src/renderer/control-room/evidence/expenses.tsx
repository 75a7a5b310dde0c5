import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import type { Network } from '../../../shared/networks.ts';
import { saveAs } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { Choice } from '../../ui/choice.tsx';
import { TextField, useTexts } from '../../ui/fields.tsx';
import { Form } from '../../ui/form.tsx';
import { Card } from '../../ui/layout.tsx';
import { SaveOutcome } from '../../ui/save-file.tsx';
import { NETWORK_NAMES } from '../../ui/words.ts';

const LAST_DAY = '9999-12-30';

/** The user's own midnight, at the start of a day or at its end. */
function midnight(day: string, hour: '00' | '24'): string | undefined {
  return day ? new Date(`${day}T${hour}:00`).toISOString() : undefined;
}

export function Expenses() {
  const [network, setNetwork] = useState<Network | 'all'>('all');
  const [{ firstDay, lastDay }, bind] = useTexts({ firstDay: '', lastDay: '' });
  const save = useMutation({
    mutationFn() {
      const filter = {
        network: network === 'all' ? undefined : network,
        since: midnight(firstDay, '00'),
        until: midnight(lastDay, '24'),
      };
      return saveAs('export_expenses', filter, `expenses-${network}.csv`);
    },
  });
  const choice = (
    <Choice
      label="Network"
      options={{ all: 'All', ...NETWORK_NAMES }}
      value={network}
      onChange={setNetwork}
    />
  );
  return (
    <Card title="Expenses" actions={choice}>
      <Form onSubmit={() => save.mutate()}>
        <div className="fields">
          <TextField type="date" label="First day" max={LAST_DAY} {...bind('firstDay')} />
          <TextField
            type="date"
            label="Last day"
            max={LAST_DAY}
            error={lastDay && lastDay < firstDay ? 'That is before the first day.' : null}
            {...bind('lastDay')}
          />
        </div>
        <div className="row">
          <Button type="submit" busy={save.isPending}>
            Export CSV
          </Button>
          <span className="muted">
            What was settled{network === 'all' && ', play money included'}. Leave the dates empty to export
            everything.
          </span>
        </div>
      </Form>
      <SaveOutcome save={save} />
    </Card>
  );
}
