import { useState } from 'react';
import type { Notice as NoticeData } from '../../../shared/notices.ts';
import { webhookKind, webhookSettings } from '../../../shared/preferences.ts';
import { count } from '../../../shared/words.ts';
import { type Output, useAction, useOperation } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { Copyable } from '../../ui/copy.tsx';
import { DialogButton, DoneDialog, OperationDialog } from '../../ui/dialog.tsx';
import { Checkboxes, NameField, TextField, useTexts } from '../../ui/fields.tsx';
import { Time } from '../../ui/figures.tsx';
import { Card, Setting } from '../../ui/layout.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { RemoveButton } from '../../ui/operation-button.tsx';
import { Loaded } from '../../ui/states.tsx';
import { KIND_NAMES, readThresholds } from './notifications.tsx';

type Webhook = Output<'list_webhooks'>['webhooks'][number];

const DEFAULTS = webhookSettings.parse({});

function useTest(name: string) {
  const test = useAction('test_webhook');
  const button = (
    <Button about={`to ${name}`} small busy={test.isPending} onClick={() => test.mutate({ name })}>
      Send a test
    </Button>
  );
  const outcome = test.isSuccess ? (
    <Notice tone="good" title="The test arrived" />
  ) : (
    <ErrorNotice error={test.error} />
  );
  return { button, outcome };
}

function Added({ added }: { added: Output<'add_webhook'> }) {
  const test = useTest(added.name);
  return (
    <DoneDialog title={`Alerts now go to ${added.name}`}>
      <p>
        Slack and Discord need nothing more. A program of your own can check each message with this Standard
        Webhooks secret, which is shown only once.
      </p>
      <Copyable text={added.signing_secret} what="the signing secret" />
      <div className="row">{test.button}</div>
      {test.outcome}
    </DoneDialog>
  );
}

function AddWebhook({ taken }: { taken: string[] }) {
  const [{ name, url, percents }, bind] = useTexts({
    name: '',
    url: '',
    percents: DEFAULTS.thresholds.join(', '),
  });
  const [kinds, setKinds] = useState(DEFAULTS.kinds);
  const { data: thresholds, error } = readThresholds(percents);
  return (
    <OperationDialog
      title="Add a webhook"
      does="Add webhook"
      operation="add_webhook"
      input={thresholds ? { name: name.trim(), webhook_url: url, kinds, thresholds } : null}
      result={(added) => <Added added={added} />}
    >
      <NameField isTaken={taken.includes(name.trim())} {...bind('name')} />
      <TextField
        label="URL"
        type="password"
        hint="Paste a Slack incoming webhook, a Discord channel webhook or your own URL. It is kept secret."
        error={/^\s*https?:\/\/\S+\s*$/.test(url) ? null : 'Paste the whole URL, from https:// on.'}
        {...bind('url')}
      />
      <TextField
        label="Tell it when a budget or cap reaches"
        unit="%"
        error={error?.issues[0]?.message}
        {...bind('percents')}
      />
      <details>
        <summary>It gets {count(kinds.length, 'kind')} of alert</summary>
        <fieldset className="stack">
          <legend className="visually-hidden">Tell it when</legend>
          <Checkboxes
            options={webhookKind.options}
            nameOf={(kind) => KIND_NAMES[kind]}
            value={kinds}
            onChange={(ticked) => ticked.length > 0 && setKinds(ticked)}
          />
        </fieldset>
      </details>
    </OperationDialog>
  );
}

function Row({ webhook }: { webhook: Webhook }) {
  const { name, host, sent_at, problem, is_failing, waiting } = webhook;
  const test = useTest(name);
  const remove = (
    <RemoveButton operation="remove_webhook" input={{ name }} noun="webhook" name={name}>
      <p>Governor stops sending to it, and forgets its URL.</p>
    </RemoveButton>
  );
  return (
    <>
      <Setting
        actions={
          <>
            {test.button}
            {remove}
          </>
        }
      >
        <p>
          <strong>{name}</strong> at {host} {is_failing && <Badge tone="bad">Failing</Badge>}
        </p>
        <p className="muted">
          {problem ??
            (sent_at ? (
              <>
                It last took a message at <Time at={sent_at} />.
              </>
            ) : (
              'Nothing has been sent yet.'
            ))}
          {waiting > 0 && ` ${count(waiting, 'message')} to send.`}
        </p>
      </Setting>
      {test.outcome}
    </>
  );
}

export function Webhooks() {
  const query = useOperation('list_webhooks', {});
  const taken = query.data?.webhooks.map(({ name }) => name) ?? [];
  const add = <DialogButton dialog={<AddWebhook taken={taken} />}>Add a webhook</DialogButton>;
  return (
    <Card title="Webhooks" actions={add}>
      <p className="muted">
        Get the same alerts in Slack, Discord or a program of your own, while you are away from this window.
      </p>
      <Loaded query={query}>
        {({ webhooks }) => webhooks.map((one) => <Row key={one.name} webhook={one} />)}
      </Loaded>
    </Card>
  );
}

export function FailingWebhook({ notice: { id, title, body } }: { notice: NoticeData }) {
  const test = useTest(id);
  const actions = (
    <div className="row">
      {test.button}
      <a className="button small" href="#settings">
        Change webhooks
      </a>
    </div>
  );
  return (
    <>
      <Notice tone="warning" title={title} action={actions}>
        {body}
      </Notice>
      {test.outcome}
    </>
  );
}
