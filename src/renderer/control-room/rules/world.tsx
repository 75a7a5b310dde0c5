import { useState } from 'react';
import { useOperation } from '../../client/operations.ts';
import { Select } from '../../ui/choice.tsx';
import { useOwner } from '../owners.tsx';

/** One owner's namespace, as the logic operations take it. */
export interface World {
  agent_id: string;
  namespace: string;
}

/** Returns the chosen namespace, the two fields that choose it, and a way to move to another of the same owner. */
export function useWorld() {
  const [agent_id, ownerField] = useOwner('Owner');
  const [chosen, setChosen] = useState<World>();
  const namespace = chosen?.agent_id === agent_id ? chosen.namespace : 'default';
  const moveTo = (next: string) => setChosen({ agent_id, namespace: next });
  const stored = useOperation('logic_worlds', { agent_id }).data?.namespaces ?? [];
  const names = new Set(['default', 'guards', namespace, ...stored.map(({ name }) => name)]);
  const fields = (
    <>
      {ownerField}
      <Select label="Namespace" options={[...names]} value={namespace} onChange={moveTo} />
    </>
  );
  return { world: { agent_id, namespace }, fields, moveTo };
}
