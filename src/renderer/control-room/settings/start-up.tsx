import { Checkbox } from '../../ui/fields.tsx';
import { Card } from '../../ui/layout.tsx';
import { ErrorNotice } from '../../ui/notice.tsx';
import { Loaded } from '../../ui/states.tsx';
import { controlRoom, useDesktop } from '../bridge.ts';
import { useSetting } from './use-setting.ts';

function StartAtLogin({ stored }: { stored: boolean }) {
  const { value, set, error } = useSetting(stored, controlRoom.setStartAtLogin);
  return (
    <>
      <Checkbox checked={value} onChange={set}>
        Start Governor in the tray when I log in
      </Checkbox>
      <ErrorNotice title="That could not be changed" error={error} />
    </>
  );
}

export function StartUp() {
  return (
    <Card title="In the background">
      <p className="muted">
        With its windows closed, Governor keeps serving agents. Quit it from the menu or the tray icon;
        payments under way finish first.
      </p>
      <Loaded query={useDesktop('getDesktop')}>
        {({ startsAtLogin }) =>
          startsAtLogin === null ? (
            <p>macOS can start only the installed app at login, on its default data directory and port.</p>
          ) : (
            <StartAtLogin stored={startsAtLogin} />
          )
        }
      </Loaded>
    </Card>
  );
}
