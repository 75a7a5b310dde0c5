import { useState } from 'react';
import type { Output } from '../../client/operations.ts';
import { TextField } from '../../ui/fields.tsx';
import { Select } from '../../ui/select.tsx';
import { WholeField, wholeOf } from '../../ui/whole-field.tsx';
import { useJsonField } from './json-field.tsx';

export type Product = Output<'vendor_set_product'>;

const METHOD_NAMES = { POST: 'POST, as JSON', GET: 'GET, as the query' };

/** Returns what is typed as the operation takes it, and the fields to show. */
export function useEndpointFields(product: Product | undefined) {
  const kept = product?.endpoint;
  const [url, setUrl] = useState(kept?.url ?? '');
  const [method, setMethod] = useState(kept?.method ?? 'POST');
  const [timeout, setTimeout] = useState(String(kept?.timeout_seconds ?? 30));
  const [header, setHeader] = useState(kept?.secret_header ?? '');
  const [secret, setSecret] = useState('');
  const [input_schema, schemaField] = useJsonField('Input schema', kept ? product.input_schema : {}, {
    hint: 'A JSON Schema. An input that does not fit is refused before it is paid for.',
    placeholder: '{"type": "object", "required": ["city"]}',
  });
  const [example, exampleField] = useJsonField('Example input', kept ? product.example : {}, {
    hint: 'Shown to buyers, and used by Try it.',
    placeholder: '{"city": "Oslo"}',
  });

  const hasHeader = header.trim() !== '';
  const keepsSecret = Boolean(kept?.secret_header) && url.trim() === kept?.url;
  const values = {
    url,
    method,
    input_schema,
    example,
    timeout_seconds: wholeOf(timeout),
    secret_header: hasHeader ? header : null,
    secret: secret || undefined,
  };
  const fields = (
    <>
      <TextField
        label="Endpoint URL"
        hint="It is called only once an order is paid. Buyers never see it."
        placeholder="http://127.0.0.1:3000/forecast"
        value={url}
        error={URL.canParse(url.trim()) ? null : 'Type a whole URL, with http:// or https://.'}
        onChange={setUrl}
      />
      <div className="pair">
        <Select
          label="Send the input by"
          options={['POST', 'GET']}
          nameOf={(one) => METHOD_NAMES[one]}
          value={method}
          onChange={setMethod}
        />
        <WholeField label="Time limit" unit="seconds" value={timeout} onChange={setTimeout} />
        {schemaField}
        {exampleField}
        <TextField
          label="Secret header"
          hint="Optional. Have the endpoint refuse requests without it."
          placeholder="Authorization"
          value={header}
          error={secret && !hasHeader ? 'Name the header that carries the secret.' : null}
          onChange={setHeader}
        />
        <TextField
          type="password"
          label="Secret value"
          hint={keepsSecret ? 'Leave it empty to keep the stored one.' : 'It is never shown again.'}
          value={secret}
          error={hasHeader && !secret && !keepsSecret ? "Type the header's value." : null}
          onChange={setSecret}
        />
      </div>
    </>
  );
  return [values, fields] as const;
}
