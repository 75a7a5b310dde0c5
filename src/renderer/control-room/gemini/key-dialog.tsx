import { useState } from 'react';
import { useAction } from '../../client/operations.ts';
import { ActionDialog } from '../../ui/dialog.tsx';
import { TextField } from '../../ui/fields.tsx';
import { Notice } from '../../ui/notice.tsx';
import { callWithKey } from './model-action.ts';
import { KEY_PLACES, type SettingsDialogProps } from './settings.ts';

export function KeyDialog({ settings: { next_key_place, from_environment }, onClose }: SettingsDialogProps) {
  const save = useAction('set_gemini_key', onClose, callWithKey);
  const [key, setKey] = useState('');
  const [proxy, setProxy] = useState('');
  return (
    <ActionDialog
      title="Gemini API key"
      does="Save key"
      action={save}
      onClose={onClose}
      onSubmit={() => save.mutate({ api_key: key, base_url: proxy.trim() || undefined })}
    >
      <TextField
        type="password"
        label="API key"
        hint="Make one at aistudio.google.com/apikey. It is never shown again."
        value={key}
        error={key.trim() ? null : 'Paste the key.'}
        onChange={setKey}
      />
      <TextField
        label="Proxy URL (optional)"
        hint="The key is sent there in place of Google, and nowhere else."
        value={proxy}
        onChange={setProxy}
      />
      <Notice
        tone={next_key_place === 'memory' ? 'warning' : 'neutral'}
        title={`It will be kept ${KEY_PLACES[next_key_place]}`}
      >
        {next_key_place === 'memory' &&
          'This system has no keychain. To keep the key, first set a passphrase under Wallets.'}
      </Notice>
      {from_environment.includes('api_key') && (
        <Notice tone="warning">
          GEMINI_API_KEY is set in the shell or .env, and is used in place of this key.
        </Notice>
      )}
    </ActionDialog>
  );
}
