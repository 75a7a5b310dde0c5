import { useState } from 'react';
import { formatUsdc } from '../../../shared/amount.ts';
import { jsonObject } from '../../../shared/fields.ts';
import { isPublic } from '../../../shared/networks.ts';
import { type Output, usePayment } from '../../client/operations.ts';
import { useUnsaved } from '../../client/unsaved.ts';
import { Button } from '../../ui/button.tsx';
import { Choice } from '../../ui/choice.tsx';
import { ActionDialog, DialogHost } from '../../ui/dialog.tsx';
import { TextArea, TextField } from '../../ui/fields.tsx';
import { Form } from '../../ui/form.tsx';
import { Facts } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { Receipt } from '../../ui/receipt.tsx';
import { controlRoom } from '../bridge.ts';
import { Goods } from '../purchases/goods.tsx';
import { OutcomeNotice } from '../purchases/outcome.tsx';
import { readJson, takesText } from '../sellers/input.ts';

type Service = Output<'list_catalogue'>['services'][number];

const SAMPLE_TEXT =
  'Agents buy services. Governor pays for them. No cap is passed. This sentence is left out.';

/** Returns the input to send, its text for display, and the fields in which it is typed. */
function useInput({ built_in, input_schema }: Service) {
  const [form, setForm] = useState<'Text' | 'JSON'>(
    takesText.safeParse(input_schema).success ? 'Text' : 'JSON',
  );
  const [text, setText] = useState(built_in ? SAMPLE_TEXT : '');
  const [json, setJson] = useState('{}');
  const input = readJson(json, jsonObject);
  const field =
    form === 'Text' ? (
      <TextField label="Text to send" value={text} ifEmpty="Type some text to send." onChange={setText} />
    ) : (
      <TextArea
        label="JSON to send"
        value={json}
        error={input ? null : 'Write a JSON object, such as {"city": "Lisbon"}.'}
        onChange={setJson}
      />
    );
  const choice = !built_in && (
    <Choice label="Form of the input" options={['Text', 'JSON']} value={form} onChange={setForm} />
  );
  return {
    sent: form === 'Text' ? { text } : { input },
    shown: form === 'Text' ? text : json,
    field,
    choice,
  };
}

function Delivery({ purchase }: { purchase: Output<'pay_service'> }) {
  return (
    <>
      <OutcomeNotice attempt={purchase} />
      {purchase.delivered && (
        <Facts
          facts={{
            Goods: <Goods purchase={purchase} />,
            Receipt: purchase.receipt && <Receipt {...purchase} />,
          }}
        />
      )}
    </>
  );
}

export function PayForm({ service }: { service: Service }) {
  const { id, network, built_in, advertised_amount, pay_to } = service;
  const { sent, shown, field, choice } = useInput(service);
  const [confirming, setConfirming] = useState(false);
  const [paidFor, setPaidFor] = useState<string[]>([]);
  const [wasEarlier, setWasEarlier] = useState(false);
  const pay = usePayment('pay_service', ({ delivered }, code) => {
    setConfirming(false);
    setWasEarlier(['ALREADY_SETTLED', 'ALREADY_ANSWERED', 'PAYMENT_PENDING'].includes(code));
    // Until it is delivered, paying again only asks about the same purchase.
    if (delivered) setPaidFor([...paidFor, shown]);
  });
  const send = () => pay.mutate({ network, service_id: id, ...sent });
  const [initial] = useState(shown);
  useUnsaved(`What you typed for ${id}`, pay.isIdle && ![initial, '', '{}'].includes(shown));
  const isRepeat = paidFor.includes(shown);
  const price = `${built_in ? '' : 'up to '}${formatUsdc(advertised_amount)} USDC`;

  return (
    <Form
      onSubmit={() => {
        if (!isRepeat && !isPublic(network)) return send();
        pay.reset();
        setConfirming(true);
      }}
    >
      {choice}
      {field}
      <div className="row">
        <Button look={network === 'sandbox' ? 'plain' : 'primary'} type="submit" busy={pay.isPending}>
          Pay {price}
        </Button>
        {built_in && network === 'local' && (
          <Button look="link" onClick={() => void controlRoom.openVendorConsole()}>
            Watch the vendor's orders
          </Button>
        )}
      </div>
      {!confirming && <ErrorNotice error={pay.error} />}
      {pay.data && wasEarlier && (
        <Notice title="Nothing new was paid">
          You had already paid for this input, without getting its goods.
        </Notice>
      )}
      {pay.data && <Delivery purchase={pay.data} />}
      {confirming && (
        <DialogHost onClose={() => setConfirming(false)}>
          <ActionDialog
            title={isRepeat ? `Pay for ${id} again?` : `Pay for ${id}?`}
            does={`Pay ${price}`}
            action={pay}
            onSubmit={send}
          >
            {isRepeat && (
              <Notice tone="warning" title="You have already paid for this input">
                This would be a second payment.
              </Notice>
            )}
            <Facts
              facts={{
                Network: <NetworkName network={network} />,
                Price: <strong>{price}</strong>,
                Payee: [pay_to, ...service.other_payees].join(' or '),
                Input: <p className="few-lines">{shown}</p>,
              }}
            />
          </ActionDialog>
        </DialogHost>
      )}
    </Form>
  );
}
