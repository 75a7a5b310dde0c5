import { costInWords } from '../../../shared/model-calls.ts';
import { count } from '../../../shared/words.ts';
import { useAction, useOperation } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { Card, Facts } from '../../ui/layout.tsx';
import { Explained, Notice } from '../../ui/notice.tsx';
import { ConfirmButton } from '../../ui/operation-button.tsx';
import { Loaded } from '../../ui/states.tsx';
import { KeyDialog } from './key-dialog.tsx';
import { callWithKey } from './call-with-key.ts';
import { ModelError } from './model-error.tsx';
import { SettingsDialog } from './settings-dialog.tsx';
import { BACKEND_NAMES, KEY_PLACES, type Settings } from './settings.ts';

function keyInWords({ from_environment, stored_key, provider_id }: Settings): string {
  if (provider_id !== null) return `That of the provider ${provider_id}, under the caps`;
  if (from_environment.includes('api_key')) return 'From the shell or .env';
  return stored_key ? `Kept ${KEY_PLACES[stored_key]}` : 'None yet';
}

function Readiness({ problem }: Pick<Settings, 'problem'>) {
  if (!problem) return <Badge tone="good">Ready</Badge>;
  return <Badge tone="warning">{problem.code === 'VAULT_LOCKED' ? 'Key locked' : 'Not set up'}</Badge>;
}

function ConnectionTest() {
  const test = useAction('test_gemini', undefined, callWithKey);
  return (
    <>
      <div className="row">
        <Button small busy={test.isPending} onClick={() => test.mutate({})}>
          Test connection
        </Button>
      </div>
      {test.data && (
        <Notice tone="good" title="It works">
          {test.data.model} answered, for {count(test.data.usage.total_tokens, 'token')}:{' '}
          {costInWords(test.data.usage)}.
        </Notice>
      )}
      <ModelError title="The test failed" error={test.error} />
    </>
  );
}

function SettingsCard({ settings }: { settings: Settings }) {
  const { backend, model, project, location, base_url, stored_key, problem } = settings;
  const usesKey = backend === 'developer';
  const isExplained = usesKey && ['MODEL_CREDENTIALS_MISSING', 'VAULT_LOCKED'].includes(problem?.code ?? '');
  const limits = [
    count(settings.max_turns, 'turn'),
    count(settings.max_tool_calls, 'tool call'),
    count(settings.max_tokens, 'token'),
    `${settings.run_timeout_seconds} s`,
  ];
  return (
    <Card title="Gemini" actions={<Readiness problem={problem} />}>
      <Facts
        facts={{
          Model: model,
          'Back end': BACKEND_NAMES[backend],
          Key: usesKey ? keyInWords(settings) : null,
          Project: usesKey ? null : `${project ?? 'None yet'} · ${location}`,
          Server: base_url && new URL(base_url).host,
          'Each run': `At most ${limits.join(', ')}`,
        }}
      />
      {problem && !isExplained && (
        <Notice tone="warning">
          <Explained message={problem.message} />
        </Notice>
      )}
      <div className="row">
        <DialogButton small dialog={<SettingsDialog settings={settings} />}>
          Settings
        </DialogButton>
        {usesKey && settings.provider_id === null && (
          <DialogButton small dialog={<KeyDialog settings={settings} />}>
            {stored_key ? 'Replace key' : 'Set key'}
          </DialogButton>
        )}
        {stored_key && (
          <ConfirmButton
            danger
            button={{ small: true, children: 'Forget key' }}
            title="Forget the key?"
            does="Forget key"
            operation="clear_gemini_key"
            input={{}}
          >
            <p>Runs under way keep it until they end. It stays valid at Google until you delete it there.</p>
          </ConfirmButton>
        )}
      </div>
      {/* The key clears the result when the settings change, since it did not test the new ones. */}
      <ConnectionTest key={[backend, model, project, location, stored_key].join()} />
    </Card>
  );
}

export function GeminiCard() {
  return (
    <Loaded query={useOperation('get_gemini_settings', {})}>
      {(settings) => <SettingsCard settings={settings} />}
    </Loaded>
  );
}
