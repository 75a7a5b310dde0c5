// What a task or a trigger does when it fires.
import { useState } from 'react';
import { z } from 'zod';
import { formatUsdc } from '../../../shared/amount.ts';
import { jsonObject } from '../../../shared/fields.ts';
import { isRealMoney, type Network } from '../../../shared/networks.ts';
import { type Output, useOperation } from '../../client/operations.ts';
import { Select } from '../../ui/choice.tsx';
import { TextArea, TextField, useTexts, WholeField, wholeOf } from '../../ui/fields.tsx';
import { NetworkName, NetworkSelect } from '../../ui/network.tsx';
import { Notice } from '../../ui/notice.tsx';
import { useNetworks } from '../networks.tsx';
import { readJson, takesText } from '../sellers/input.ts';

const KINDS = {
  buy: 'Buy a service',
  tool: 'Call a tool',
  plan: 'Run a plan of tools',
  reflect: 'Wake Reflection',
};

const planSchema = z.array(z.looseObject({ tool: z.string(), args: jsonObject.optional() })).min(1);

/** An action that is being edited, with the network of its session. */
export type StoredAction = Pick<
  Output<'governor_triggers'>['triggers'][number],
  'steps' | 'reflect' | 'max_fires'
> & { network?: Network };

const textPurchase = z.strictObject({ service_id: z.string(), text: z.string() });

function fieldsOf({ steps, reflect, max_fires }: StoredAction) {
  const [first, second] = steps;
  const { tool, args } = first ?? { tool: '', args: {} };
  const bought = tool === 'purchase_service' ? textPurchase.safeParse(args).data : undefined;
  const kind: keyof typeof KINDS = reflect !== null ? 'reflect' : second ? 'plan' : bought ? 'buy' : 'tool';
  const texts = {
    service: bought?.service_id ?? '',
    text: bought?.text ?? '',
    tool,
    json: JSON.stringify(args),
    plan: steps.length > 0 ? JSON.stringify(steps) : '',
    reflect: reflect ?? '',
    most: max_fires?.toString() ?? '',
  };
  return { kind, texts };
}

/** Returns the action as the operations take it, and the fields in which it is typed. */
export function useActionFields(kinds: (keyof typeof KINDS)[], stored?: StoredAction) {
  const initial = fieldsOf(stored ?? { steps: [], reflect: null, max_fires: null });
  const [kind, setKind] = useState(stored ? initial.kind : (kinds[0] ?? 'buy'));
  const [network, setNetwork] = useState<Network>(stored?.network ?? 'sandbox');
  const [typed, bind] = useTexts(initial.texts);
  const networks = useNetworks();
  const services = useOperation('list_catalogue', { network }).data?.services ?? [];
  const service = services.find(({ id }) => id === typed.service) ?? services[0];
  const isText = takesText.safeParse(service?.input_schema).success;
  const [json, plan] = [readJson(typed.json, jsonObject), readJson(typed.plan, planSchema)];
  const jsonField = (label: string) => (
    <TextArea
      label={label}
      error={json ? null : 'Write a JSON object, such as {"city": "Lisbon"}.'}
      {...bind('json')}
    />
  );
  const filled = (name: keyof typeof typed) => ({ ...bind(name), ifEmpty: 'Fill this in.' });
  const priced = (id: string) =>
    `${id}, ${formatUsdc(services.find((one) => one.id === id)?.advertised_amount ?? '0')} USDC`;

  const forms = {
    buy: {
      action: {
        network,
        tool: 'purchase_service',
        args: { service_id: service?.id, ...(isText ? { text: typed.text } : { input: json }) },
      },
      fields: service ? (
        <div className="fields">
          <Select
            label="Service"
            options={services.map(({ id }) => id)}
            nameOf={priced}
            {...bind('service')}
            value={service.id}
          />
          {isText ? <TextField label="Text to send" {...filled('text')} /> : jsonField('JSON to send')}
        </div>
      ) : (
        <p className="muted">This network has no service to buy. Add one under Buying.</p>
      ),
    },
    tool: {
      action: { network, tool: typed.tool.trim(), args: json },
      fields: (
        <div className="fields">
          <TextField
            label="Tool"
            hint="Any tool that agents can call, such as get_budget."
            {...filled('tool')}
          />
          {jsonField('Arguments')}
        </div>
      ),
    },
    plan: {
      action: { network, plan },
      fields: (
        <TextArea
          label="Plan"
          hint={'Steps run in order: [{"tool": "get_budget", "args": {}}].'}
          error={plan ? null : 'Write a JSON list of steps, each with a "tool" and its "args".'}
          {...bind('plan')}
        />
      ),
    },
    reflect: {
      action: { reflect: typed.reflect },
      fields: (
        <TextArea
          label="Instruction"
          hint="For Gemini. It runs only once Reflection has a daily token limit."
          {...filled('reflect')}
        />
      ),
    },
  };
  const fields = (
    <>
      <div className="fields">
        <Select label="Then" options={kinds} nameOf={(one) => KINDS[one]} value={kind} onChange={setKind} />
        {kind !== 'reflect' && <NetworkSelect options={networks} value={network} onChange={setNetwork} />}
        <WholeField optional label="At most" unit="times" placeholder="No limit" {...bind('most')} />
      </div>
      <div key={kind}>{forms[kind].fields}</div>
      {kind === 'buy' && (
        <p className="muted">
          All its purchases share one session and that session's cap. You can raise the cap under Activity,
          Sessions.
        </p>
      )}
      {kind !== 'reflect' && isRealMoney(network) && (
        <Notice tone="warning">
          <NetworkName network={network} /> Each firing may pay, with nobody watching, up to the caps.
        </Notice>
      )}
    </>
  );
  return [{ ...forms[kind].action, max_fires: wholeOf(typed.most) }, fields] as const;
}
