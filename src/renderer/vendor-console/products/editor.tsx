import { useState } from 'react';
import { CHAIN_NETWORKS } from '../../../shared/networks.ts';
import { useOperation } from '../../client/operations.ts';
import { OperationDialog } from '../../ui/dialog.tsx';
import { Checkboxes, nameError, TextField, UsdcField } from '../../ui/fields.tsx';
import { Select } from '../../ui/select.tsx';
import { NETWORK_NAMES } from '../../ui/words.ts';
import { usePassphraseIfSet, useShop } from '../shop.tsx';
import { type Product, useEndpointFields } from './endpoint-fields.tsx';

export const JOB_NAMES = {
  endpoint: 'My own HTTP endpoint',
  summary: 'The built-in summary',
  keywords: 'The built-in keywords',
};

export function ProductEditor({ product, onClose }: { product?: Product; onClose: () => void }) {
  const { network } = useShop();
  const others = useOperation('vendor_products', {}).data?.products ?? [];
  const [name, setName] = useState(product?.product_id ?? '');
  const [description, setDescription] = useState(product?.description ?? '');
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
      title={product ? `Change ${product.product_id}` : 'Add a product'}
      does="Save"
      operation="vendor_set_product"
      onClose={onClose}
      input={{ product_id, description, price: price ?? undefined, networks, ...work, passphrase }}
    >
      <div className="pair">
        <TextField
          label="Name"
          hint={`Buyers post to /api/${product_id || 'NAME'}`}
          readOnly={product !== undefined}
          value={name}
          error={isTaken ? 'Another product has this name.' : nameError(product_id)}
          onChange={setName}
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
        value={description}
        error={description.trim() ? null : 'Say what a buyer gets.'}
        onChange={setDescription}
      />
      <Select
        label="The work is done by"
        options={['endpoint', 'summary', 'keywords']}
        nameOf={(one) => JOB_NAMES[one]}
        value={job}
        onChange={setJob}
      />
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
