import { useState } from 'react';
import { useAction } from '../../client/operations.ts';
import { Choice } from '../../ui/choice.tsx';
import { ActionDialog } from '../../ui/dialog.tsx';
import { TextField } from '../../ui/fields.tsx';
import { WholeField, wholeOf } from '../../ui/whole-field.tsx';
import { usePassphraseIfSet, type NetworkSetup } from '../shop.tsx';

export const EXPOSURES = {
  loopback: { name: 'This machine only', about: 'Only programs on this machine can buy.' },
  proxy: {
    name: 'Behind a proxy',
    about:
      'A proxy in front ends TLS. It must keep the Host header and send X-Forwarded-Proto, and nothing else may reach the port.',
  },
  tls: {
    name: 'With my certificate',
    about: 'The shop ends TLS itself. Save this again after you renew the certificate.',
  },
};

export function exposureOf({ behind_proxy, tls_cert }: NetworkSetup): keyof typeof EXPOSURES {
  return tls_cert ? 'tls' : behind_proxy ? 'proxy' : 'loopback';
}

function useRequired(label: string, initial: string | null, placeholder: string) {
  const [typed, setTyped] = useState(initial ?? '');
  const error = typed.trim() ? null : `Fill this in, as in ${placeholder}`;
  const field = (
    <TextField label={label} placeholder={placeholder} value={typed} error={error} onChange={setTyped} />
  );
  return [typed.trim(), field] as const;
}

export function ChooseListener({ stored, onClose }: { stored: NetworkSetup; onClose: () => void }) {
  const save = useAction('vendor_listen', onClose);
  const [exposure, setExposure] = useState(exposureOf(stored));
  const [host, setHost] = useState(stored.host);
  const [port, setPort] = useState(String(stored.port));
  const [public_url, urlField] = useRequired('Public URL', stored.public_url, 'https://shop.example.com');
  const [tls_cert, certField] = useRequired('Certificate file', stored.tls_cert, '/etc/shop/fullchain.pem');
  const [tls_key, keyField] = useRequired('Key file', stored.tls_key, '/etc/shop/privkey.pem');
  const [passphrase, field] = usePassphraseIfSet();

  const listener = {
    loopback: {},
    proxy: { host, public_url, behind_proxy: true },
    tls: { host, public_url, tls_cert, tls_key },
  }[exposure];
  return (
    <ActionDialog
      title="Where buyers reach the shop"
      does="Save"
      action={save}
      onClose={onClose}
      onSubmit={() => save.mutate({ network: stored.network, port: wholeOf(port), ...listener, passphrase })}
    >
      <Choice
        label="Reach"
        options={['loopback', 'proxy', 'tls']}
        nameOf={(one) => EXPOSURES[one].name}
        value={exposure}
        onChange={setExposure}
      />
      <p>{EXPOSURES[exposure].about} The port serves products, and nothing of this console.</p>
      {exposure !== 'loopback' && urlField}
      <div className="pair">
        {exposure !== 'loopback' && (
          <TextField
            label="Listen on"
            hint="0.0.0.0 lets other machines in."
            value={host}
            onChange={setHost}
          />
        )}
        <WholeField label="Port" least={0} value={port} onChange={setPort} />
        {exposure === 'tls' && certField}
        {exposure === 'tls' && keyField}
      </div>
      {field}
    </ActionDialog>
  );
}
