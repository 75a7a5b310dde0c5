// A plain form for each of the core's guard templates.
import { useState } from 'react';
import { MAX_PAGE } from '../../../shared/fields.ts';
import { type Input, useOperation } from '../../client/operations.ts';
import { Select } from '../../ui/choice.tsx';
import { Checkboxes, TextField, UsdcField, useTexts, WholeField, wholeOf } from '../../ui/fields.tsx';
import { sentenceCase } from '../../ui/words.ts';

export type Template = NonNullable<Input<'check_guard'>['template']>;

const DAYS = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'];

export const LOCAL_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

const FIRST_VALUES = {
  more_than: '3',
  minutes: '10',
  amount: '2000',
  agent_id: '',
  service_id: '',
  from: '09:00',
  until: '17:00',
  time_zone: LOCAL_ZONE,
  otherwise: 'deny',
  payee: '',
  at_most: '60',
};

/** Returns the template's parameters, and the fields in which they are typed. */
export function useTemplate(template: Template) {
  const [values, bind] = useTexts(FIRST_VALUES);
  const [days, setDays] = useState(DAYS.slice(0, 5));
  const agents = useOperation('list_agents', { root: null, limit: MAX_PAGE }).data?.agents ?? [];

  const { from, until, time_zone, otherwise, amount, payee } = values;
  const agent_id = values.agent_id || undefined;
  const agentField = (
    <Select
      label="Agent"
      options={['', ...agents.map(({ name }) => name)]}
      nameOf={(name) => name || 'Every agent'}
      {...bind('agent_id')}
    />
  );

  const forms = {
    vendor_failures: {
      parameters: { more_than: wholeOf(values.more_than), minutes: wholeOf(values.minutes) },
      fields: (
        <div className="fields">
          <WholeField label="After more than" unit="failures" least={0} {...bind('more_than')} />
          <WholeField label="Within" unit="minutes" {...bind('minutes')} />
        </div>
      ),
    },
    approval_above: {
      parameters: { amount, agent_id, service_id: values.service_id.trim() || undefined },
      fields: (
        <div className="fields">
          <UsdcField
            label="Above"
            required
            initial={amount}
            onChange={(atomic) => bind('amount').onChange(atomic ?? '')}
          />
          {agentField}
          <TextField label="Service" placeholder="Every service" {...bind('service_id')} />
        </div>
      ),
    },
    office_hours: {
      parameters: { from, until, days, time_zone, otherwise },
      fields: (
        <>
          <div className="fields">
            <TextField type="time" label="From" {...bind('from')} />
            <TextField type="time" label="Until" {...bind('until')} />
            <TextField label="Time zone" {...bind('time_zone')} />
            <Select
              label="At other times"
              options={{ deny: 'Refuse', require_approval: 'Ask me' }}
              {...bind('otherwise')}
            />
          </div>
          <fieldset className="row">
            <legend>Days</legend>
            <Checkboxes options={DAYS} nameOf={sentenceCase} value={days} onChange={setDays} />
          </fieldset>
        </>
      ),
    },
    blocked_payee: {
      parameters: { payee },
      fields: (
        <TextField
          label="Payee"
          hint="Its address, as a purchase's details show it."
          ifEmpty="Paste the address."
          {...bind('payee')}
        />
      ),
    },
    first_purchase: { parameters: {}, fields: null },
    purchases_per_hour: {
      parameters: { at_most: wholeOf(values.at_most), agent_id },
      fields: (
        <div className="fields">
          <WholeField label="At most" unit="an hour" {...bind('at_most')} />
          {agentField}
        </div>
      ),
    },
  };
  return forms[template];
}
