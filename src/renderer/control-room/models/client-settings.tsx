import { useState } from 'react';
import type { ApiName } from '../../../shared/model-calls.ts';
import {
  claudeCodeVariables,
  codexSettings,
  GEMINI_CLI_SETTINGS,
  providerFor,
  type ProviderRef,
  sdkVariables,
  SUBSCRIPTION_NOTE,
} from '../../../shared/model-clients.ts';
import { Select } from '../../ui/choice.tsx';
import { Copyable } from '../../ui/copy.tsx';
import { Card } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';
import { useDesktop } from '../bridge.ts';
import { useProviders } from './providers.ts';

interface Client {
  name: string;
  api: ApiName;
  variables: typeof sdkVariables;
  file?: (origin: string, provider: ProviderRef) => { place: string; text: string };
}

const lines = (values: object, line: (name: string, value: unknown) => string) =>
  Object.entries(values)
    .map(([name, value]) => line(name, value))
    .join('\n');

const CLIENTS: Client[] = [
  { name: 'Claude Code', api: 'anthropic', variables: claudeCodeVariables },
  {
    name: 'Codex',
    api: 'openai',
    variables: (_origin, _provider, token) => ({ GOVERNOR_TOKEN: token }),
    file: (origin, provider) => ({
      place: 'at the top of ~/.codex/config.toml',
      text: lines(
        codexSettings(origin, provider, 'GOVERNOR_TOKEN'),
        (name, value) => `${name} = ${JSON.stringify(value)}`,
      ),
    }),
  },
  {
    name: 'Gemini CLI',
    api: 'gemini',
    variables: sdkVariables,
    file: () => ({ place: 'in ~/.gemini/settings.json', text: JSON.stringify(GEMINI_CLI_SETTINGS) }),
  },
  { name: "OpenAI's SDKs", api: 'openai', variables: sdkVariables },
  { name: "Anthropic's SDKs", api: 'anthropic', variables: sdkVariables },
  { name: "Google's Gen AI SDKs", api: 'gemini', variables: sdkVariables },
];

export function ClientSettings({ providers, token }: { providers: ProviderRef[]; token: string }) {
  const query = useDesktop('getApiUrl');
  const usable = CLIENTS.flatMap((client) => {
    const provider = providerFor(client.api, providers);
    return provider ? { ...client, provider } : [];
  });
  const [name, setName] = useState('');
  const client = usable.find((one) => one.name === name) ?? usable[0];
  if (!client) return null;
  return (
    <>
      <Select
        label="Model client"
        options={usable.map((one) => one.name)}
        value={client.name}
        onChange={setName}
      />
      <Loaded query={query}>
        {(origin) => {
          const file = client.file?.(origin, client.provider);
          const variables = lines(
            client.variables(origin, client.provider, token),
            (variable, value) => `export ${variable}=${String(value)}`,
          );
          return (
            <>
              <p>Run this in the terminal where you start it:</p>
              <Copyable key={client.name} text={variables} what="the variables" />
              {file && <p>And put this {file.place}:</p>}
              {file && <Copyable text={file.text} what="the settings" />}
            </>
          );
        }}
      </Loaded>
      <p className="muted">{SUBSCRIPTION_NOTE}</p>
    </>
  );
}

export function ModelGuide() {
  const providers = useProviders();
  return (
    <Card title="How an agent calls its model">
      {providers.length === 0 ? (
        <p>
          Add a provider on the <a href="#models">Models</a> page, and an agent's model calls come out of its
          budget too.
        </p>
      ) : (
        <>
          <p>This runs any command on a budget of its own, and sets up its model client:</p>
          <Copyable text={'governor exec --budget "5 USDC" -- claude'} what="the command" />
          <p>Or grant an agent a provider, and give its client these settings, with its token:</p>
          <ClientSettings providers={providers} token="$GOVERNOR_TOKEN" />
        </>
      )}
    </Card>
  );
}
