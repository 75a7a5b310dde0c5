import { useState } from 'react';
import { Choice } from '../../ui/choice.tsx';
import { OperationDialog } from '../../ui/dialog.tsx';
import { TextField, useTexts, WholeField, wholeOf } from '../../ui/fields.tsx';
import { usePassphraseIfSet, type NetworkSetup } from '../shop.tsx';

const EXPOSURES = {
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

export function ChooseListener({ stored }: { stored: NetworkSetup }) {
  const [exposure, setExposure] = useState(exposureOf(stored));
  const [typed, bind] = useTexts({
    host: stored.host,
    port: String(stored.port),
    public_url: stored.public_url ?? '',
    tls_cert: stored.tls_cert ?? '',
    tls_key: stored.tls_key ?? '',
  });
  const { host } = typed;
  const [public_url, tls_cert, tls_key] = [
    typed.public_url.trim(),
    typed.tls_cert.trim(),
    typed.tls_key.trim(),
  ];
  const required = (name: keyof typeof typed, label: string, example: string) => (
    <TextField
      label={label}
      placeholder={example}
      ifEmpty={`Fill this in, as in ${example}`}
      {...bind(name)}
    />
  );
  const [passphrase, field] = usePassphraseIfSet();

  const listener = {
    loopback: {},
    proxy: { host, public_url, behind_proxy: true },
    tls: { host, public_url, tls_cert, tls_key },
  }[exposure];
  return (
    <OperationDialog
      title="Where buyers reach the shop"
      does="Save"
      operation="vendor_listen"
      input={{ network: stored.network, port: wholeOf(typed.port), ...listener, passphrase }}
    >
      <Choice
        label="Reach"
        options={['loopback', 'proxy', 'tls']}
        nameOf={(one) => EXPOSURES[one].name}
        value={exposure}
        onChange={setExposure}
      />
      <p>{EXPOSURES[exposure].about} The port serves products, and nothing of this console.</p>
      {exposure !== 'loopback' && required('public_url', 'Public URL', 'https://shop.example.com')}
      <div className="pair">
        {exposure !== 'loopback' && (
          <TextField label="Listen on" hint="0.0.0.0 lets other machines in." {...bind('host')} />
        )}
        <WholeField label="Port" least={0} {...bind('port')} />
        {exposure === 'tls' && required('tls_cert', 'Certificate file', '/etc/shop/fullchain.pem')}
        {exposure === 'tls' && required('tls_key', 'Key file', '/etc/shop/privkey.pem')}
      </div>
      {field}
    </OperationDialog>
  );
}
