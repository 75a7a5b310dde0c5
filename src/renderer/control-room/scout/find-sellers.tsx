import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import type { ChainNetwork } from '../../../shared/networks.ts';
import { dataOf, useOperation } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { Checkbox, TextField } from '../../ui/fields.tsx';
import { Card } from '../../ui/layout.tsx';
import { ErrorNotice } from '../../ui/notice.tsx';
import { callWithKey } from '../gemini/call-with-key.ts';
import { Findings, SearchStage } from './findings.tsx';

export function FindSellers({ network }: { network: ChainNetwork }) {
  const search = useOperation('get_service_search', { network }).data;
  const hasModel =
    useOperation('get_gemini_settings', {}).data?.problem?.code !== 'MODEL_CREDENTIALS_MISSING';
  const [typed, setTyped] = useState<string>();
  const [usesModel, setUsesModel] = useState(true);
  const query = typed ?? search?.query ?? '';
  const find = useMutation({
    async mutationFn() {
      const reply = await callWithKey('search_services', { network, query, plain: !usesModel });
      // A search that failed says why among its findings.
      return reply.data ?? dataOf(reply);
    },
  });
  const hasSearched = search && search.status !== 'IDLE';

  return (
    <Card title="Find sellers" actions={hasSearched && <SearchStage status={search.status} />}>
      <form
        className="search-form"
        onSubmit={(event) => {
          event.preventDefault();
          find.mutate();
        }}
      >
        <TextField
          label="What do you need?"
          hint={`The scout searches the Bazaar, a${network === 'local' ? '' : ' public'} directory of x402 sellers. It contacts no seller and buys nothing.`}
          placeholder="Keywords from a text"
          maxLength={400}
          value={query}
          ifEmpty="Describe the service in a few words."
          onChange={setTyped}
        />
        <Button type="submit" busy={find.isPending}>
          Search
        </Button>
      </form>
      {hasModel ? (
        <Checkbox checked={usesModel} onChange={setUsesModel}>
          Have Gemini plan the queries and rank the listings (uses your Gemini key)
        </Checkbox>
      ) : (
        <p className="muted">
          <a href="#run">Set up Gemini</a> to have the listings ranked.
        </p>
      )}
      <ErrorNotice title="The search did not start" error={find.error} />
      {hasSearched && <Findings search={search} />}
    </Card>
  );
}
