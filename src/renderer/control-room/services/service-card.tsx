import { isRealMoney } from '../../../shared/networks.ts';
import type { Output } from '../../client/operations.ts';
import { ConfirmButton } from '../../ui/dialog.tsx';
import { Usdc } from '../../ui/figures.tsx';
import { Card, Facts } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network-name.tsx';
import { InputSchema } from '../sellers/input-schema.tsx';
import { PayForm } from './pay-form.tsx';

export function ServiceCard({ service }: { service: Output<'list_catalogue'>['services'][number] }) {
  const { id, network, built_in, description, advertised_amount, pay_to, method, url, input_schema } =
    service;
  const actions = (
    <>
      {isRealMoney(network) && <NetworkName network={network} />}
      <strong>
        {!built_in && 'Up to '}
        <Usdc atomic={advertised_amount} />
      </strong>
      {!built_in && network !== 'sandbox' && (
        <ConfirmButton
          danger
          button={{ small: true, 'aria-label': `Remove ${id}`, children: 'Remove' }}
          title={`Remove ${id}?`}
          does="Remove seller"
          operation="remove_service"
          input={{ network, service_id: id }}
        >
          <p>Nothing more is signed for it. What was bought from it stays in the ledger.</p>
        </ConfirmButton>
      )}
    </>
  );
  return (
    <Card title={id} actions={actions}>
      {description && <p className="verbatim">{description}</p>}
      {url && (
        <Facts
          facts={{
            Seller: `${method} ${url}`,
            Payee: [pay_to, ...service.other_payees].join(' or '),
            Input: built_in ? null : <InputSchema schema={input_schema} />,
          }}
        />
      )}
      <PayForm service={service} />
    </Card>
  );
}
