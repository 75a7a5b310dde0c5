import { useState } from 'react';
import { Copyable } from '../../ui/copy.tsx';
import { DoneDialog, OperationDialog } from '../../ui/dialog.tsx';
import { Notice } from '../../ui/notice.tsx';
import { AgentModelSettings } from '../models/provider-grant.tsx';
import { ConnectAgent, FirstCall } from './connect-agent.tsx';
import type { ClientName } from './mcp-clients.ts';

interface ShownTokenProps {
  name: string;
  token: string;
  /** What to ask the agent, so that it makes a first call. Null for one that may have called before. */
  ask?: string | null;
  /** Leaves out the MCP configuration, for an agent that only calls its model. */
  isModelsOnly?: boolean;
}

export function ShownToken({ name, token, ask, isModelsOnly }: ShownTokenProps) {
  const [client, setClient] = useState<ClientName>('Codex');
  return (
    <>
      <Notice tone="warning" title="This token is shown only once">
        Copy it now, because Governor cannot show it again. The configuration below already contains it.
      </Notice>
      <Copyable text={token} what="the token" />
      <AgentModelSettings name={name} token={token} />
      {!isModelsOnly && <ConnectAgent token={token} client={client} onChoose={setClient} />}
      {ask !== null && <FirstCall name={name} ask={ask} isHttp={client === 'HTTP'} />}
    </>
  );
}

export function NewToken({ name }: { name: string }) {
  const replaced = ({ token }: { token: string }) => (
    <DoneDialog title={`${name} has a new token`}>
      <ShownToken name={name} token={token} ask={null} />
    </DoneDialog>
  );
  return (
    <OperationDialog
      readFirst
      title={`Give ${name} a new token?`}
      does="Replace its token"
      operation="replace_agent_token"
      input={{ name }}
      result={replaced}
    >
      <p>
        Its present token stops working at once, and its sub-agents are revoked. Its budget and sessions stay.
      </p>
    </OperationDialog>
  );
}
