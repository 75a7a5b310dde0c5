import { useState } from 'react';
import { jsonObject } from '../../../shared/fields.ts';
import type { ChainNetwork } from '../../../shared/networks.ts';
import { type Output, useAction, useOperation } from '../../client/operations.ts';
import { Choice } from '../../ui/choice.tsx';
import { ActionDialog, useCloseDialog } from '../../ui/dialog.tsx';
import { NameField, TextArea, TextField, UsdcField, useTexts } from '../../ui/fields.tsx';
import { Usdc } from '../../ui/figures.tsx';
import { Facts } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { Notice } from '../../ui/notice.tsx';
import { readJson } from './input.ts';
import { InputSchema } from './input-schema.tsx';

const METHODS = ['Either', 'GET', 'POST'] as const;

interface ConfirmProps {
  quote: Output<'inspect_seller'>;
  onBack: () => void;
}

function ConfirmSeller({ quote, onBack }: ConfirmProps) {
  const { network, url, method, pay_to, other_payees, max_amount: price, input_schema } = quote;
  const approve = useAction('approve_service', useCloseDialog());
  const [typedName, setTypedName] = useState(quote.service_id);
  const [ceiling, setCeiling] = useState<string | null>(price);
  const [description, setDescription] = useState(quote.description);
  const service_id = typedName.trim();

  const replaced = useOperation('list_catalogue', { network }).data?.services.find(
    ({ id }) => id === service_id,
  );
  const seller = { service_id, network, url, method, pay_to, other_payees, description, input_schema };
  const submit = () => ceiling && approve.mutate({ ...seller, max_amount: ceiling });

  return (
    <ActionDialog
      readFirst
      title="Approve this seller?"
      does="Approve seller"
      action={approve}
      onSubmit={submit}
      onBack={onBack}
    >
      <Facts
        facts={{
          Price: (
            <strong>
              <Usdc atomic={price} /> a call
            </strong>
          ),
          Payee: [pay_to, ...other_payees].join(' or '),
          Network: <NetworkName network={network} />,
          Request: `${method} ${url}`,
          Input: <InputSchema schema={input_schema} />,
          Output: quote.mime_type,
        }}
      />
      <div className="fields">
        <NameField hint="Agents buy it by this name." value={typedName} onChange={setTypedName} />
        <UsdcField
          required
          label="Price ceiling"
          hint="A higher price is refused."
          initial={price}
          error={
            ceiling && BigInt(ceiling) < BigInt(price)
              ? 'That is below its price, so every purchase would be refused.'
              : null
          }
          onChange={setCeiling}
        />
      </div>
      <TextArea
        label="What agents are told"
        hint="It starts as the seller's own words. Remove anything that reads as an instruction."
        maxLength={1000}
        value={description}
        onChange={setDescription}
      />
      {replaced && !replaced.built_in && !approve.isPending && (
        <Notice tone="warning" title={`This replaces ${service_id}`}>
          That name now pays {replaced.pay_to}.
        </Notice>
      )}
      {quote.warnings.map((warning) => (
        <Notice key={warning} tone="warning">
          {warning}
        </Notice>
      ))}
    </ActionDialog>
  );
}

interface AddSellerProps {
  network: ChainNetwork;
  /** This only fills in the form. Nothing is fetched until the operator asks. */
  url?: string;
  method?: 'GET' | 'POST';
}

/** From a URL to an approved service: fetches the seller's quote, and shows it to confirm. */
export function AddSeller({ network, ...given }: AddSellerProps) {
  const inspect = useAction('inspect_seller');
  const [{ url, sample }, bind] = useTexts({ url: given.url ?? '', sample: '' });
  const [method, setMethod] = useState<(typeof METHODS)[number]>(given.method ?? 'Either');
  const input = readJson(sample, jsonObject);
  if (inspect.isSuccess) return <ConfirmSeller quote={inspect.data} onBack={inspect.reset} />;

  const submit = () =>
    inspect.mutate({ network, url: url.trim(), method: method === 'Either' ? undefined : method, input });
  return (
    <ActionDialog title="Add a seller" does="Get its quote" action={inspect} onSubmit={submit}>
      <TextField
        label="Seller's URL"
        hint="Governor asks its price and payee, for you to confirm. Nothing is paid. A path may have parameters, as in /firms/{id}."
        placeholder="https://"
        error={URL.canParse(url.trim()) ? null : 'Paste the whole URL, starting with https://.'}
        {...bind('url')}
      />
      <Facts
        facts={{
          Network: <NetworkName network={network} />,
          Method: <Choice label="Method" options={METHODS} value={method} onChange={setMethod} />,
        }}
      />
      <TextArea
        label="Sample request"
        hint="Only for a seller that checks its input before it gives a price."
        placeholder='{"id": "4711"}'
        error={sample.trim() && !input ? 'Write a JSON object, or leave it empty.' : null}
        {...bind('sample')}
      />
    </ActionDialog>
  );
}
