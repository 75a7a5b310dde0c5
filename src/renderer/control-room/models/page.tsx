import { SUBSCRIPTION_NOTE } from '../../../shared/model-clients.ts';
import { useOperation } from '../../client/operations.ts';
import { DialogButton } from '../../ui/dialog.tsx';
import { Usdc } from '../../ui/figures.tsx';
import { Card, Facts, Page } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { RemoveButton } from '../../ui/operation-button.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { ModelCosts } from './model-costs.tsx';
import { PriceDialog } from './price-dialog.tsx';
import { ProviderProblems } from './problems.tsx';
import { ProviderDialog } from './provider-dialog.tsx';
import { API_TITLES, type Provider } from './providers.ts';

const columnsOf = (provider: Provider): Column<Provider['prices'][number]>[] => [
  { title: 'Your price, for a million tokens', kind: 'wide', cell: ({ model }) => model },
  { title: 'Input', kind: 'number', cell: ({ input }) => <Usdc atomic={input} /> },
  { title: 'Output', kind: 'number', cell: ({ output }) => <Usdc atomic={output} /> },
  {
    title: 'Change',
    cell: ({ model }) => (
      <div className="row">
        <DialogButton small about={model} dialog={<PriceDialog provider={provider} model={model} />}>
          Edit
        </DialogButton>
        <RemoveButton
          operation="remove_model_price"
          input={{ provider_id: provider.provider_id, model }}
          noun="the price"
          name={`of ${model}`}
        >
          <p>The built-in list's price applies again. If it has none, calls to this model are refused.</p>
        </RemoveButton>
      </div>
    ),
  },
];

function ProviderCard({ provider }: { provider: Provider }) {
  const { provider_id, api, network, base_url, has_key, prices } = provider;
  const actions = (
    <>
      <DialogButton small dialog={<PriceDialog provider={provider} />}>
        Price a model
      </DialogButton>
      <DialogButton small about={provider_id} dialog={<ProviderDialog replaced={provider} />}>
        Edit
      </DialogButton>
      <RemoveButton operation="remove_provider" input={{ provider_id }} noun="provider" name={provider_id}>
        <p>
          Its key and your prices for it are forgotten. The key stays valid until you delete it at the
          provider.
        </p>
      </RemoveButton>
    </>
  );
  return (
    <Card title={provider_id} actions={actions}>
      <Facts
        facts={{
          Server: `${base_url}, with ${API_TITLES[api]}'s API`,
          Key: has_key ? 'Kept encrypted' : 'None',
          'Counts as': <NetworkName network={network} />,
        }}
      />
      <Table
        label={`Your prices for ${provider_id}`}
        columns={columnsOf(provider)}
        rows={prices}
        keyOf={({ model }) => model}
        empty={
          <p className="muted">
            Prices come from the built-in list. A model that it lacks is refused, and you are asked for its
            price.
          </p>
        }
      />
    </Card>
  );
}

export function ModelsPage() {
  const add = (
    <DialogButton look="primary" dialog={<ProviderDialog />}>
      Add a provider
    </DialogButton>
  );
  return (
    <Page
      title="Models"
      summary="An agent's model calls come out of the same budget as its purchases."
      actions={add}
    >
      <ProviderProblems />
      <Loaded query={useOperation('list_providers', {}, { throttleMs: 1000 })}>
        {({ providers, spending }) =>
          providers.length === 0 ? (
            <Empty title="No providers">
              Add OpenAI, Anthropic, Gemini or a server of your own. Governor keeps its key, and agents use
              their tokens.
            </Empty>
          ) : (
            <>
              {spending.map(({ network }) => (
                <ModelCosts key={network} network={network} />
              ))}
              {providers.map((provider) => (
                <ProviderCard key={provider.provider_id} provider={provider} />
              ))}
              <p className="muted">
                Grant a provider on the <a href="#agents">Agents</a> page, which also has each client's
                settings. {SUBSCRIPTION_NOTE}
              </p>
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
