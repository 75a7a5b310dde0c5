import { useOperation } from '../../client/operations.ts';
import { Choice } from '../../ui/choice.tsx';
import { Copyable } from '../../ui/copy.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Loaded } from '../../ui/states.tsx';
import { useDesktop } from '../bridge.ts';
import { CLIENT_NAMES, type ClientName, CLIENTS } from './mcp-clients.ts';

interface FirstCallProps {
  name: string;
  ask?: string;
  isHttp: boolean;
}

export function FirstCall({ name, ask = 'What is my Governor budget?', isHttp }: FirstCallProps) {
  const session = useOperation('list_sessions', { agent_id: name, limit: 1 }).data?.sessions[0];
  return session ? (
    <Notice tone="good" title="Its first call has arrived">
      {name} has a session on <NetworkName network={session.network} />.
    </Notice>
  ) : (
    <Notice title="Waiting for its first call">
      {isHttp ? 'Send the request above.' : `Ask the agent: "${ask}"`}
    </Notice>
  );
}

interface ConnectAgentProps {
  token: string;
  client: ClientName;
  onChoose: (client: ClientName) => void;
}

export function ConnectAgent({ token, client, onChoose }: ConnectAgentProps) {
  const { step, configuration } = CLIENTS[client];
  const [api, cli] = [useDesktop('getApiUrl'), useDesktop('getCliCommand').data];
  return (
    <>
      <Choice label="Client" options={CLIENT_NAMES} value={client} onChange={onChoose} />
      <p>{step}</p>
      <Loaded query={api}>
        {(url) =>
          cli && <Copyable key={client} text={configuration({ url, cli, token })} what="the configuration" />
        }
      </Loaded>
    </>
  );
}
