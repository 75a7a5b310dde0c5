import { type Output, useOperation } from '../../client/operations.ts';
import { Badge, type Tone } from '../../ui/badge.tsx';
import { Card, Facts } from '../../ui/layout.tsx';
import { Notice } from '../../ui/notice.tsx';
import { OperationButton, RemoveButton } from '../../ui/operation-button.tsx';
import { Loaded } from '../../ui/states.tsx';
import { Grants } from './grants.tsx';
import { Tools } from './tools.tsx';

type Summary = Output<'list_upstreams'>['servers'][number];

const STATES: Record<Summary['state'], [words: string, tone: Tone]> = {
  idle: ['Not started', 'neutral'],
  starting: ['Starting', 'warning'],
  connected: ['Connected', 'good'],
  down: ['Down', 'bad'],
};

export function ServerCard({ server: { name, state } }: { server: Summary }) {
  const [words, tone] = STATES[state];
  const actions = (
    <>
      <Badge tone={tone}>{words}</Badge>
      <OperationButton small about={name} operation="restart_upstream" input={{ name }}>
        Restart
      </OperationButton>
      <RemoveButton operation="remove_upstream" input={{ name }} noun="server" name={name}>
        <p>
          It is stopped, and its secrets, grants and approvals are forgotten. Its calls stay in the journal.
        </p>
      </RemoveButton>
    </>
  );
  return (
    <Card title={name} actions={actions}>
      <Loaded query={useOperation('get_upstream', { name })}>
        {(server) => {
          const isProgram = server.transport === 'stdio';
          return (
            <>
              {server.problem && (
                <Notice tone="bad" title={server.problem}>
                  {server.stderr && <code className="verbatim">{server.stderr}</code>}
                  <p>Governor keeps trying. To change how it starts, add it again under the same name.</p>
                </Notice>
              )}
              <Facts
                facts={{
                  [isProgram ? 'Program' : 'Address']: server.target,
                  [isProgram ? 'Environment' : 'Headers']: server.secret_names.join(', ') || null,
                  Agents: <Grants server={server} />,
                }}
              />
              <Tools tools={server.tools} />
            </>
          );
        }}
      </Loaded>
    </Card>
  );
}
