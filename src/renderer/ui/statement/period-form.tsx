import { type ReactNode, useState } from 'react';
import { Button } from '../button.tsx';
import { Select } from '../choice.tsx';
import { TextField, useTexts } from '../fields.tsx';
import { Form } from '../form.tsx';

export type AskedPeriod = Partial<Record<'month' | 'from' | 'to' | 'time_zone', string>>;

const DATES = 'Other dates';
const MONTHS_OFFERED = 18;

function recentMonths(): string[] {
  const today = new Date();
  const format = new Intl.DateTimeFormat('en', { month: 'long', year: 'numeric' });
  return Array.from({ length: MONTHS_OFFERED }, (_, back) =>
    format.format(new Date(today.getFullYear(), today.getMonth() - back - 1)),
  );
}

interface PeriodFormProps {
  usualZone: string | undefined;
  busy: boolean;
  onAsk: (period: AskedPeriod) => void;
  /** More buttons. */
  children: ReactNode;
}

export function PeriodForm({ usualZone, busy, onAsk, children }: PeriodFormProps) {
  const [month, setMonth] = useState('This month');
  const [{ from, to, zone }, bind] = useTexts({ from: '', to: '', zone: '' });
  const time_zone = zone.trim() || undefined;

  function choose(next: string): void {
    setMonth(next);
    if (next !== DATES) onAsk({ month: next, time_zone });
  }

  return (
    <Form
      onSubmit={() =>
        onAsk(month === DATES ? { from, to: to.trim() || undefined, time_zone } : { month, time_zone })
      }
    >
      <div className="fields">
        <Select
          label="Period"
          options={['This month', DATES, ...recentMonths()]}
          value={month}
          onChange={choose}
        />
        {month === DATES && (
          <>
            <TextField
              label="First day"
              placeholder="15 Jan, or yesterday"
              ifEmpty="Give the first day."
              {...bind('from')}
            />
            <TextField label="Last day" placeholder="today" {...bind('to')} />
          </>
        )}
        <TextField label="Time zone" placeholder={usualZone} {...bind('zone')} />
      </div>
      <div className="row">
        <Button look="primary" type="submit" busy={busy}>
          Show
        </Button>
        {children}
      </div>
    </Form>
  );
}
