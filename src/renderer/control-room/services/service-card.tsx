import { isRealMoney } from '../../../shared/networks.ts';
import type { Output } from '../../client/operations.ts';
import { Usdc } from '../../ui/figures.tsx';
import { Card, Facts } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { RemoveButton } from '../../ui/operation-button.tsx';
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
        <RemoveButton operation="remove_service" input={{ network, service_id: id }} noun="seller" name={id}>
          <p>Nothing more is signed for it. What was bought from it stays in the ledger.</p>
        </RemoveButton>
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
