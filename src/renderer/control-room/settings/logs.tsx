import { Button } from '../../ui/button.tsx';
import { Copyable } from '../../ui/copy.tsx';
import { Card, Facts, Setting } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';
import { controlRoom, useDesktop } from '../bridge.ts';

export function Logs() {
  return (
    <Card title="Logs">
      <Setting actions={<Button onClick={() => void controlRoom.openLogFolder()}>Open the folder</Button>}>
        What went wrong on this computer, with tokens, keys and passphrases left out. Purchases are in the
        journal.
      </Setting>
      <Loaded query={useDesktop('getDesktop')}>
        {({ logFolder }) => <Facts facts={{ Folder: <Copyable text={logFolder} what="the log folder" /> }} />}
      </Loaded>
    </Card>
  );
}
