import { useState } from 'react';
import { Select } from '../../ui/choice.tsx';
import { TextField, useTexts } from '../../ui/fields.tsx';

const KINDS = {
  stored: 'Keep the stored ones',
  none: 'None',
  coinbase: 'A Coinbase API key',
  header: 'A key in a header',
};
type Kind = keyof typeof KINDS;

/** Stored credentials are never shown, and are kept only while the facilitator's URL stays the same. */
export function useCredentialFields(hasStored: boolean) {
  const [chosen, setKind] = useState<Kind>('stored');
  const [{ name, secret }, bind] = useTexts({ name: '', secret: '' });
  const kind = chosen === 'stored' && !hasStored ? 'none' : chosen;
  const isCoinbase = kind === 'coinbase';

  const values = {
    stored: {},
    none: { secret_header: null },
    coinbase: { key_id: name, secret },
    header: { secret_header: name, secret },
  }[kind];
  const fields = (
    <>
      <Select<Kind>
        label="Credentials"
        options={[...(hasStored ? (['stored'] as const) : []), 'none', 'coinbase', 'header']}
        nameOf={(one) => KINDS[one]}
        value={kind}
        onChange={setKind}
      />
      {(isCoinbase || kind === 'header') && (
        <div className="pair">
          <TextField
            label={isCoinbase ? 'Key id' : 'Header'}
            hint={isCoinbase ? 'From the Coinbase Developer Platform.' : 'Such as Authorization.'}
            ifEmpty="This is needed."
            {...bind('name')}
          />
          <TextField
            type="password"
            label="Secret"
            hint="It is stored encrypted, and never shown again."
            ifEmpty="This is needed."
            {...bind('secret')}
          />
        </div>
      )}
    </>
  );
  return [values, fields] as const;
}
