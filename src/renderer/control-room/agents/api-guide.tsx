import { Copyable } from '../../ui/copy.tsx';
import { Card } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';
import { useDesktop } from '../bridge.ts';

const STEPS = [
  {
    does: 'Open a session, which has a cap of its own.',
    operation: 'start_session',
    input: { session_id: 'first', network: 'local', task: 'Try it' },
  },
  {
    does: 'Buy something. It shows on the overview at once, and asking again does not pay twice.',
    operation: 'purchase_service',
    input: { session_id: 'first', service_id: 'vendor-summary', text: 'Hello.' },
  },
];

function curl(url: string, input: object): string {
  const headers = `-H "Authorization: Bearer $GOVERNOR_TOKEN" -H 'Content-Type: application/json'`;
  return [`curl ${url}`, headers, `-d '${JSON.stringify(input)}'`].join(' \\\n  ');
}

export function ApiGuide() {
  const query = useDesktop('getApiUrl');
  return (
    <Card title="How an agent calls Governor">
      <Loaded query={query}>
        {(url) => (
          <>
            <p>
              These commands spend play money. Set GOVERNOR_TOKEN to the token of an agent that may use Local.
            </p>
            {STEPS.map(({ does, operation, input }, index) => (
              <div key={operation} className="stack">
                <p>
                  {index + 1}. {does}
                </p>
                <Copyable text={curl(`${url}/v1/${operation}`, input)} what={`the ${operation} command`} />
              </div>
            ))}
            <p className="muted">
              Every operation is described at {url}/openapi.json, and MCP is at {url}/mcp. Only this machine
              can connect.
            </p>
          </>
        )}
      </Loaded>
    </Card>
  );
}
