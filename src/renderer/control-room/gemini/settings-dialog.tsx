import { useState } from 'react';
import { runLimitsSchema } from '../../../shared/run-limits.ts';
import type { Input } from '../../client/operations.ts';
import { Choice } from '../../ui/choice.tsx';
import { OperationDialog } from '../../ui/dialog.tsx';
import { TextField } from '../../ui/fields.tsx';
import { BACKEND_NAMES, type Settings } from './settings.ts';

const TEXTS = ['model', 'project', 'location', 'bazaar_url'] as const;
const LIMITS = runLimitsSchema.keyof().options;
type Field = (typeof TEXTS)[number] | (typeof LIMITS)[number];

const LABELS: Record<Field, string> = {
  model: 'Model',
  project: 'Project',
  location: 'Location',
  bazaar_url: "The scout's registry",
  max_turns: 'Turns',
  max_tool_calls: 'Tool calls',
  max_tokens: 'Tokens',
  run_timeout_seconds: 'Seconds in all',
  model_timeout_seconds: 'Seconds a turn',
};

const FROM_ENVIRONMENT = 'An environment variable sets this.';

export function SettingsDialog({ settings }: { settings: Settings }) {
  const [backend, setBackend] = useState(settings.backend);
  const [edits, setEdits] = useState<Partial<Record<Field, string>>>({});
  const isFixed = (name: string) => settings.from_environment.includes(name);

  // Only what was edited is saved, so that the rest goes on following its default.
  const changes: Input<'set_gemini_settings'> = backend === settings.backend ? {} : { backend };
  for (const name of TEXTS) if (edits[name] !== undefined) changes[name] = edits[name].trim() || null;
  for (const name of LIMITS) if (edits[name] !== undefined) changes[name] = Number(edits[name]) || null;

  const field = (name: Field, more: { hint?: string; error?: string } = {}) => (
    <TextField
      key={name}
      label={LABELS[name]}
      value={edits[name] ?? String(settings[name] ?? '')}
      readOnly={isFixed(name)}
      placeholder={name === 'project' ? undefined : 'The default'}
      error={more.error}
      hint={isFixed(name) ? FROM_ENVIRONMENT : more.hint}
      onChange={(text) => setEdits({ ...edits, [name]: text })}
    />
  );

  function limitFault(name: (typeof LIMITS)[number]) {
    if (!edits[name]?.trim()) return undefined;
    const fault = runLimitsSchema.shape[name].safeParse(Number(edits[name])).error?.issues[0]?.message;
    return fault && `It ${fault}.`;
  }

  return (
    <OperationDialog
      title="Gemini settings"
      does="Save settings"
      operation="set_gemini_settings"
      input={changes}
    >
      <fieldset className="row" disabled={isFixed('backend')}>
        <legend>Back end</legend>
        <Choice label="Back end" options={BACKEND_NAMES} value={backend} onChange={setBackend} />
        <span className="muted">
          {isFixed('backend')
            ? FROM_ENVIRONMENT
            : backend === 'vertex'
              ? "Uses gcloud's default credentials."
              : 'Uses an API key.'}
        </span>
      </fieldset>
      <div className="fields">
        {field('model')}
        {backend === 'vertex' && [field('project'), field('location')]}
      </div>
      {field('bazaar_url', {
        hint: 'The URL of a directory of x402 sellers (a Bazaar), used on every network.',
      })}
      <p className="muted">
        A run ends at the first of these limits. Resuming it starts them afresh. The defaults grow with a task
        list.
      </p>
      <div className="fields">{LIMITS.map((name) => field(name, { error: limitFault(name) }))}</div>
    </OperationDialog>
  );
}
