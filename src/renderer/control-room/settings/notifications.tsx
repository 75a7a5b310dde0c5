import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import {
  ALERT_KINDS,
  type AlertKind,
  type AlertPreferences,
  thresholdsSchema,
} from '../../../shared/preferences.ts';
import { useUnsaved } from '../../client/unsaved.ts';
import { Button } from '../../ui/button.tsx';
import { Checkboxes, TextField } from '../../ui/fields.tsx';
import { Form } from '../../ui/form.tsx';
import { Card } from '../../ui/layout.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { Loaded } from '../../ui/states.tsx';
import { controlRoom, useDesktop } from '../bridge.ts';
import { useSetting } from './use-setting.ts';

export const KIND_NAMES: Record<AlertKind, string> = {
  alarm: 'Governor freezes spending by itself, or a node’s fault stops payments',
  approval: 'A purchase needs my approval',
  stopped: 'A cap, a budget, a changed policy or an empty wallet stops an agent',
  hold: 'A hold stays open, or a purchase is not delivered',
  disk: 'An agent uses up its share of disk',
  budget: 'An agent’s budget runs down',
  daily_cap: 'A daily or monthly cap fills: the wallet’s, an agent’s or a payee’s',
  shortfall: 'Runway expects a session to run short',
  session_cap: 'A session’s cap fills',
  asked: 'An agent asks for a seller that is not permitted',
  model: 'A model has no price, or costs more than was held',
  drift: 'Facts drift from the schema',
  webhook: 'A webhook keeps failing',
  share: 'An agent keeps asking for more than its share',
  order: 'My vendor is paid for an order',
};

export function readThresholds(typed: string) {
  const words = typed.split(/[\s,;%]+/).filter(Boolean);
  return thresholdsSchema.safeParse(words.map((word) => (/^\d+$/.test(word) ? Number(word) : NaN)));
}

function Thresholds({ stored, onSave }: { stored: number[]; onSave: (thresholds: number[]) => void }) {
  const [typed, setTyped] = useState(stored.join(', '));
  const { data, error } = readThresholds(typed);
  const isSaved = data?.join() === stored.join();
  useUnsaved('The change to the thresholds', !isSaved);
  return (
    <Form onSubmit={() => data && onSave(data)}>
      <TextField
        label="Tell me when a cap reaches"
        unit="%"
        hint="A cap that refuses a purchase counts as 100%."
        value={typed}
        error={error?.issues[0]?.message}
        onChange={setTyped}
      />
      <div className="row">
        <Button type="submit">Save thresholds</Button>
        <output className="muted">{isSaved ? `In use: ${stored.join('%, ')}%` : 'Not saved yet'}</output>
      </div>
    </Form>
  );
}

function Choices({ stored }: { stored: AlertPreferences }) {
  const { value, set, error } = useSetting(stored, controlRoom.setAlerts);
  const others = (kinds: AlertKind[]) => ALERT_KINDS.filter((kind) => !kinds.includes(kind));
  return (
    <>
      <div className="columns">
        <fieldset className="stack">
          <legend>Tell me when</legend>
          <Checkboxes
            options={ALERT_KINDS}
            nameOf={(kind) => KIND_NAMES[kind]}
            value={others(value.muted)}
            onChange={(ticked) => set({ ...value, muted: others(ticked) })}
          />
        </fieldset>
        <Thresholds stored={stored.thresholds} onSave={(thresholds) => set({ ...value, thresholds })} />
      </div>
      <ErrorNotice title="That could not be saved" error={error} />
    </>
  );
}

export function Notifications() {
  const test = useMutation({ mutationFn: () => controlRoom.sendTestNotification() });
  return (
    <Card title="Notifications" actions={<Button onClick={() => test.mutate()}>Send a test</Button>}>
      {test.data === false && (
        <Notice tone="warning" title="This desktop showed no notification">
          Governor shows them in a small window of its own instead. For the desktop’s, allow Governor in its
          notification settings. On Linux they need libnotify and a notification service.
        </Notice>
      )}
      <Loaded query={useDesktop('getDesktop')}>{({ alerts }) => <Choices stored={alerts} />}</Loaded>
    </Card>
  );
}
