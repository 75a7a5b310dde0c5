import { useState } from 'react';
import { MAX_PAGE } from '../../../shared/fields.ts';
import { count } from '../../../shared/words.ts';
import { type Output, useOperation } from '../../client/operations.ts';
import { Select } from '../../ui/choice.tsx';
import { DialogButton, OperationDialog } from '../../ui/dialog.tsx';
import { Checkbox, Checkboxes } from '../../ui/fields.tsx';
import { OperationButton } from '../../ui/operation-button.tsx';
import { Loaded } from '../../ui/states.tsx';

type Server = Output<'get_upstream'>;

/** Built-in agents can be granted tools before their first run has created them. */
const BUILT_IN: Record<string, string> = {
  gemini: 'gemini (Run a task)',
  workflow: 'workflow (workflows that you run)',
  operator: 'operator (your own schedules and payments)',
};

function GrantTools({ server, agents }: { server: Server; agents: string[] }) {
  const grantedTo = (name: string) => server.grants.find(({ agent }) => agent === name)?.tools ?? 'all';
  const [agent, setAgent] = useState(agents[0] ?? '');
  const [chosen, setChosen] = useState(grantedTo(agent));

  return (
    <OperationDialog
      title={`Grant the tools of ${server.name}`}
      does="Grant"
      operation="grant_tools"
      input={{ name: server.name, agent, tools: chosen === 'all' ? undefined : chosen }}
    >
      <Select
        label="Agent"
        options={agents}
        nameOf={(name) => (Object.hasOwn(BUILT_IN, name) && BUILT_IN[name]) || name}
        value={agent}
        onChange={(name) => {
          setAgent(name);
          setChosen(grantedTo(name));
        }}
      />
      <Checkbox checked={chosen === 'all'} onChange={(all) => setChosen(all ? 'all' : [])}>
        All of its tools, and any that it adds later
      </Checkbox>
      {chosen !== 'all' && (
        <Checkboxes options={server.tools.map(({ name }) => name)} value={chosen} onChange={setChosen} />
      )}
      <p className="muted">A tool that asks for payment also needs your approval of its payee and price.</p>
    </OperationDialog>
  );
}

function ChooseAgent({ server }: { server: Server }) {
  return (
    <Loaded query={useOperation('list_agents', { root: null, limit: MAX_PAGE })}>
      {({ agents }) => {
        const outside = agents.filter(({ kind, revoked_at }) => kind === 'external' && revoked_at === null);
        const names = [...outside.map(({ name }) => name), ...Object.keys(BUILT_IN)];
        return <GrantTools server={server} agents={names} />;
      }}
    </Loaded>
  );
}

export function Grants({ server }: { server: Server }) {
  const { name, grants } = server;
  return (
    <div className="stack">
      {grants.map(({ agent, tools }) => (
        <div key={agent} className="row">
          <span>
            <strong>{agent}</strong> has {tools === 'all' ? 'all tools' : count(tools.length, 'tool')}
          </span>
          <OperationButton
            look="link"
            about={`${name} from ${agent}`}
            operation="revoke_tools"
            input={{ name, agent }}
          >
            Take away
          </OperationButton>
        </div>
      ))}
      <div className="row">
        {grants.length === 0 && <span className="muted">No agent has its tools yet.</span>}
        <DialogButton about={`of ${name}`} small dialog={<ChooseAgent server={server} />}>
          Grant tools
        </DialogButton>
      </div>
    </div>
  );
}
