import { useOperation } from '../../client/operations.ts';
import { DialogButton } from '../../ui/dialog.tsx';
import { Page } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { AddServer } from './add-server.tsx';
import { ServerCard } from './server-card.tsx';

export function GatewayPage() {
  const add = (
    <DialogButton look="primary" dialog={<AddServer />}>
      Add a server
    </DialogButton>
  );
  return (
    <Page
      title="MCP servers"
      summary="Give agents the tools of other MCP servers. Every call is journalled, and a paid one is under your caps."
      actions={add}
    >
      <Loaded query={useOperation('list_upstreams', {})}>
        {({ servers }) =>
          servers.length === 0 ? (
            <Empty title="No MCP servers">
              Add one by its command or URL, or paste the JSON that you use in Claude Desktop, Cursor or VS
              Code.
            </Empty>
          ) : (
            servers.map((server) => <ServerCard key={server.name} server={server} />)
          )
        }
      </Loaded>
    </Page>
  );
}
