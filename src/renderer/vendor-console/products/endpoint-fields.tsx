import { useState } from 'react';
import type { Output } from '../../client/operations.ts';
import { Select } from '../../ui/choice.tsx';
import { TextField, useTexts, WholeField, wholeOf } from '../../ui/fields.tsx';
import { useJsonField } from './json-field.tsx';

export type Product = Output<'vendor_set_product'>;

const METHOD_NAMES = { POST: 'POST, as JSON', GET: 'GET, as the query' };

/** Returns what is typed as the operation takes it, and the fields to show. */
export function useEndpointFields(product: Product | undefined) {
  const kept = product?.endpoint;
  const [{ url, timeout, header, secret }, bind] = useTexts({
    url: kept?.url ?? '',
    timeout: String(kept?.timeout_seconds ?? 30),
    header: kept?.secret_header ?? '',
    secret: '',
  });
  const [method, setMethod] = useState(kept?.method ?? 'POST');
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
        error={URL.canParse(url.trim()) ? null : 'Type a whole URL, with http:// or https://.'}
        {...bind('url')}
      />
      <div className="pair">
        <Select label="Send the input by" options={METHOD_NAMES} value={method} onChange={setMethod} />
        <WholeField label="Time limit" unit="seconds" {...bind('timeout')} />
        {schemaField}
        {exampleField}
        <TextField
          label="Secret header"
          hint="Optional. Have the endpoint refuse requests without it."
          placeholder="Authorization"
          error={secret && !hasHeader ? 'Name the header that carries the secret.' : null}
          {...bind('header')}
        />
        <TextField
          type="password"
          label="Secret value"
          hint={keepsSecret ? 'Leave it empty to keep the stored one.' : 'It is never shown again.'}
          error={hasHeader && !secret && !keepsSecret ? "Type the header's value." : null}
          {...bind('secret')}
        />
      </div>
    </>
  );
  return [values, fields] as const;
}
