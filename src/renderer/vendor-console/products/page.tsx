import { count } from '../../../shared/words.ts';
import { useAction, useOperation } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Copyable } from '../../ui/copy.tsx';
import { ActionDialog, DialogButton, OperationDialog } from '../../ui/dialog.tsx';
import { Usdc } from '../../ui/figures.tsx';
import { Card, Facts, Setting } from '../../ui/layout.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Picture } from '../../ui/picture.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { NETWORK_NAMES } from '../../ui/words.ts';
import { usePassphraseIfSet, useShop, useStatus } from '../shop.tsx';
import { JOB_NAMES, ProductEditor } from './editor.tsx';
import type { Product } from './endpoint-fields.tsx';
import { useJsonField } from './json-field.tsx';

function Trial({ product: { product_id, example } }: { product: Product }) {
  const trial = useAction('vendor_try_product');
  const [input, inputField] = useJsonField('Input', example);
  const [passphrase, field] = usePassphraseIfSet();
  return (
    <ActionDialog
      title={`Try ${product_id}`}
      does="Run it"
      dismiss="Close"
      action={trial}
      onSubmit={() => trial.mutate({ product_id, input, with_image: true, passphrase })}
    >
      <p>This does the job as a paid order would. Nothing is paid, and no order is made.</p>
      {inputField}
      {field}
      {trial.data && (
        <Notice
          tone="good"
          title={`A buyer would get ${count(trial.data.bytes, 'byte')} of ${trial.data.media_type}`}
        >
          {trial.data.image ? (
            <Picture key={trial.submittedAt} base64={trial.data.image} />
          ) : trial.data.content === null ? (
            'It is not text, so it is not shown here.'
          ) : (
            <div className="verbatim">{trial.data.content}</div>
          )}
        </Notice>
      )}
    </ActionDialog>
  );
}

function Removal({ product: { product_id } }: { product: Product }) {
  const [passphrase, field] = usePassphraseIfSet();
  return (
    <OperationDialog
      danger
      readFirst
      title={`Remove ${product_id}?`}
      does="Remove it"
      operation="vendor_remove_product"
      input={{ product_id, passphrase }}
    >
      <p>It is taken off sale on every network, and its settings are forgotten. Its orders are kept.</p>
      {field}
    </OperationDialog>
  );
}

function ProductCard({ product }: { product: Product }) {
  const { network } = useShop();
  const { product_id, description, price, networks, built_in, endpoint } = product;
  const url = useStatus().data?.products.find((one) => one.product_id === product_id)?.url;
  const actions = (
    <>
      {!networks.includes(network) && <Badge>Not sold on {NETWORK_NAMES[network]}</Badge>}
      <DialogButton small dialog={<Trial product={product} />}>
        Try it
      </DialogButton>
      <DialogButton small dialog={<ProductEditor product={product} />}>
        Edit
      </DialogButton>
      <DialogButton small dialog={<Removal product={product} />}>
        Remove
      </DialogButton>
    </>
  );
  return (
    <Card title={product_id} actions={actions}>
      <Facts
        facts={{
          Sells: description,
          Price: <Usdc atomic={price} />,
          'Done by': endpoint
            ? `${endpoint.method} ${endpoint.url}, within ${endpoint.timeout_seconds} s`
            : built_in && JOB_NAMES[built_in],
          Secret: endpoint?.secret_header && `Sent in ${endpoint.secret_header}`,
          'Sold on': networks.map((one) => NETWORK_NAMES[one]).join(', ') || 'No network',
          'Buyers post to': url && <Copyable text={url} what={`the URL of ${product_id}`} />,
        }}
      />
    </Card>
  );
}

export function ProductsPage() {
  const add = (
    <DialogButton look="primary" dialog={<ProductEditor />}>
      Add a product
    </DialogButton>
  );
  return (
    <>
      <Setting actions={add}>Put any HTTP endpoint behind x402, and be paid for each request.</Setting>
      <Loaded query={useOperation('vendor_products', {})}>
        {({ products }) =>
          products.length === 0 ? (
            <Empty title="No products yet">
              Add your own endpoint, or the built-in summary to try things out.
            </Empty>
          ) : (
            products.toReversed().map((product) => <ProductCard key={product.product_id} product={product} />)
          )
        }
      </Loaded>
    </>
  );
}
