import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { isRealMoney, type Network } from '../../../shared/networks.ts';
import { count } from '../../../shared/words.ts';
import { dataOf, useOperation } from '../../client/operations.ts';
import { goTo } from '../../client/route.ts';
import { leavePage, useUnsaved } from '../../client/unsaved.ts';
import { Button } from '../../ui/button.tsx';
import { Checkbox, TextArea } from '../../ui/fields.tsx';
import { Usdc } from '../../ui/figures.tsx';
import { Form } from '../../ui/form.tsx';
import { Card } from '../../ui/layout.tsx';
import { NetworkChoice, NetworkName, NetworkNote } from '../../ui/network.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Loaded } from '../../ui/states.tsx';
import { callWithKey } from '../gemini/call-with-key.ts';
import { ModelError } from '../gemini/model-error.tsx';
import { rememberNetwork, useChosenNetwork, useNetworks } from '../networks.tsx';
import { PRESETS, type Preset } from './presets.ts';
import { useTaskList } from './task-list-field.tsx';

function Caps({ network }: { network: Network }) {
  return (
    <Loaded query={useOperation('get_run_caps', { network })}>
      {({ session_cap, per_call_cap, approval_above }) => (
        <p>
          It can spend{' '}
          <strong>
            <Usdc atomic={session_cap} />
          </strong>{' '}
          on <NetworkName network={network} />, and <Usdc atomic={per_call_cap} /> a call.{' '}
          {approval_above !== null && (
            <>
              Above <Usdc atomic={approval_above} /> it asks you.{' '}
            </>
          )}
          <span className="muted">
            <a href="#policy">Daily caps</a> apply too. Google bills Gemini's own usage to your key, even on
            play money.
          </span>
        </p>
      )}
    </Loaded>
  );
}

function LongListWarning({ length }: { length: number }) {
  const settings = useOperation('get_gemini_settings', {}).data;
  if (!settings || length <= settings.most_listed_tasks) return null;
  return (
    <Notice tone="warning" title="One run will not finish this list">
      The limits that you set leave room for {count(settings.most_listed_tasks, 'task')}. Raise or clear them
      in the settings, or resume the run when it ends.
    </Notice>
  );
}

function LaunchForm({ preset }: { preset: Preset | undefined }) {
  const [task, setTask] = useState(preset?.task ?? '');
  // One click starts a run, so the form never opens on real money.
  const [network, setNetwork] = useChosenNetwork({ neverOpensOn: 'mainnet' });
  const [scout, setScout] = useState(preset?.scout ?? false);
  const list = useTaskList(preset?.lines ?? '');
  const networks = useNetworks();
  useUnsaved('The task', (task.trim() !== '' && task !== preset?.task) || list.isChanged);
  const start = useMutation({
    async mutationFn() {
      const run = { task, network, task_list: await list.read(), discover_vendors: scout };
      return dataOf(await callWithKey('start_run', run));
    },
    onSuccess: ({ session_id }) => goTo(`sessions/${session_id}`),
  });

  return (
    <Form onSubmit={() => start.isPending || start.mutate()}>
      <TextArea
        label="What should the agent do?"
        maxLength={20_000}
        value={task}
        ifEmpty="Describe the task, or pick an example."
        onChange={setTask}
      />
      <div className="stack launch-where">
        <NetworkChoice options={networks} value={network} onChange={setNetwork} />
        <p className="muted">
          <NetworkNote network={network} />
        </p>
        <Checkbox checked={scout} onChange={setScout}>
          Have the scout look for other sellers meanwhile
        </Checkbox>
      </div>
      {list.field}
      <LongListWarning length={list.tasks.length} />
      <div className="stack launch-foot">
        <ModelError title="The run did not start" error={start.error} />
        <div className="setting">
          <Caps network={network} />
          <Button look="primary" type="submit" busy={start.isPending}>
            {isRealMoney(network) ? 'Run with real money' : 'Start the run'}
          </Button>
        </div>
      </div>
    </Form>
  );
}

export function Launcher() {
  const [{ preset, picks }, setPicked] = useState<{ preset?: Preset; picks: number }>({ picks: 0 });
  function pick(next: Preset) {
    rememberNetwork(next.network);
    setPicked({ preset: next, picks: picks + 1 });
  }
  return (
    <Card title="New run">
      <div className="row">
        <span className="muted">Examples</span>
        {PRESETS.map((one) => (
          <Button key={one.name} small onClick={() => leavePage(() => pick(one))}>
            {one.name}
          </Button>
        ))}
      </div>
      <LaunchForm key={picks} preset={preset} />
    </Card>
  );
}
