import { useState } from 'react';
import { CHAIN_NETWORKS } from '../../../shared/networks.ts';
import { useOperation } from '../../client/operations.ts';
import { Select } from '../../ui/choice.tsx';
import { OperationDialog } from '../../ui/dialog.tsx';
import { Checkboxes, NameField, TextField, UsdcField, useTexts } from '../../ui/fields.tsx';
import { NETWORK_NAMES } from '../../ui/words.ts';
import { usePassphraseIfSet, useShop } from '../shop.tsx';
import { type Product, useEndpointFields } from './endpoint-fields.tsx';

export const JOB_NAMES = {
  endpoint: 'My own HTTP endpoint',
  summary: 'The built-in summary',
  keywords: 'The built-in keywords',
};

export function ProductEditor({ product }: { product?: Product }) {
  const { network } = useShop();
  const others = useOperation('vendor_products', {}).data?.products ?? [];
  const [{ name, description }, bind] = useTexts({
    name: product?.product_id ?? '',
    description: product?.description ?? '',
  });
  const [price, setPrice] = useState(product?.price ?? null);
  const [networks, setNetworks] = useState(product?.networks ?? [network]);
  const [job, setJob] = useState<keyof typeof JOB_NAMES>(product?.built_in ?? 'endpoint');
  const [endpoint, endpointFields] = useEndpointFields(product);
  const [passphrase, passphraseField] = usePassphraseIfSet();

  const product_id = name.trim();
  const isTaken = !product && others.some((other) => other.product_id === product_id);
  const work = job === 'endpoint' ? endpoint : { built_in: job };
  return (
    <OperationDialog
      title={product ? `Edit ${product.product_id}` : 'Add a product'}
      does="Save"
      operation="vendor_set_product"
      input={{ product_id, description, price: price ?? undefined, networks, ...work, passphrase }}
    >
      <div className="pair">
        <NameField
          hint={`Buyers post to /api/${product_id || 'NAME'}`}
          readOnly={product !== undefined}
          isTaken={isTaken}
          {...bind('name')}
        />
        <UsdcField
          required
          label="Price"
          hint="For each request"
          initial={price}
          error={price === '0' ? 'Type a price above zero.' : null}
          onChange={setPrice}
        />
      </div>
      <TextField
        label="Description"
        maxLength={500}
        ifEmpty="Say what a buyer gets."
        {...bind('description')}
      />
      <Select label="The work is done by" options={JOB_NAMES} value={job} onChange={setJob} />
      {job === 'endpoint' && endpointFields}
      <fieldset className="row" aria-label="Sold on">
        <span>Sold on</span>
        <Checkboxes
          options={CHAIN_NETWORKS}
          nameOf={(one) => NETWORK_NAMES[one]}
          value={networks}
          onChange={setNetworks}
        />
      </fieldset>
      {passphraseField}
    </OperationDialog>
  );
}
