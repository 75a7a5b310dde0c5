import { useState } from 'react';
import { MAX_PAGE } from '../../shared/fields.ts';
import { useOperation } from '../client/operations.ts';
import { Select } from '../ui/choice.tsx';

/** The agent that holds the operator's own facts, and runs their tasks and triggers. */
export const OPERATOR = 'operator';

export const ownerTitle = (owner: string) => (owner === OPERATOR ? 'You (operator)' : owner);

let lastChosen = OPERATOR;

/** Makes the next page open on this agent. */
export function rememberOwner(owner: string): void {
  lastChosen = owner;
}

/**
 * Returns the agent whose facts or loop a page shows, and the field that chooses it. The choice carries over to
 * other pages.
 */
export function useOwner(label: string, { inline = false, first = lastChosen } = {}) {
  const [chosen, setChosen] = useState(first);
  const agents = useOperation('list_agents', { limit: MAX_PAGE }).data?.agents;
  const owners = [...new Set([OPERATOR, ...(agents?.map(({ name }) => name) ?? [chosen])])];
  const owner = owners.includes(chosen) ? chosen : OPERATOR;
  const choose = (next: string) => {
    rememberOwner(next);
    setChosen(next);
  };
  const field = (
    <Select
      label={label}
      inline={inline}
      options={owners}
      nameOf={ownerTitle}
      value={owner}
      onChange={choose}
    />
  );
  return [owner, field] as const;
}
