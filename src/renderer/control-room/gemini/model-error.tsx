import { hasCode } from '../../../shared/errors.ts';
import { explain } from '../../../shared/explain.ts';
import { useOperation } from '../../client/operations.ts';
import { DialogButton } from '../../ui/dialog.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { KeyDialog } from './key-dialog.tsx';
import { SettingsDialog } from './settings-dialog.tsx';

/** Shows why a call to Gemini failed. If credentials are missing, it offers their dialog until they are set. */
export function ModelError({ title, error }: { title: string; error: Error | null }) {
  const settings = useOperation('get_gemini_settings', {}).data;
  if (!settings || !hasCode(error, 'MODEL_CREDENTIALS_MISSING'))
    return <ErrorNotice title={title} error={error} />;
  if (settings.problem?.code !== 'MODEL_CREDENTIALS_MISSING') return null;

  const needsKey = settings.backend === 'developer';
  const Fix = needsKey ? KeyDialog : SettingsDialog;
  const fix = (
    <DialogButton dialog={<Fix settings={settings} />}>
      {needsKey ? 'Add a key' : 'Open the settings'}
    </DialogButton>
  );
  return (
    <Notice tone="bad" title={title} action={fix}>
      {needsKey ? 'Gemini needs an API key.' : explain(settings.problem.message).words}
    </Notice>
  );
}
