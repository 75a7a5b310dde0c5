import { useAction } from '../../client/operations.ts';
import { ActionDialog, useCloseDialog } from '../../ui/dialog.tsx';
import { TextField, useTexts } from '../../ui/fields.tsx';
import { Notice } from '../../ui/notice.tsx';
import { callWithKey } from './call-with-key.ts';
import { KEY_PLACES, type Settings } from './settings.ts';

export function KeyDialog({ settings: { next_key_place, from_environment } }: { settings: Settings }) {
  const save = useAction('set_gemini_key', useCloseDialog(), callWithKey);
  const [{ key, proxy }, bind] = useTexts({ key: '', proxy: '' });
  return (
    <ActionDialog
      title="Gemini API key"
      does="Save key"
      action={save}
      onSubmit={() => save.mutate({ api_key: key, base_url: proxy.trim() || undefined })}
    >
      <TextField
        type="password"
        label="API key"
        hint="Make one at aistudio.google.com/apikey. It is never shown again."
        ifEmpty="Paste the key."
        {...bind('key')}
      />
      <TextField
        label="Proxy URL (optional)"
        hint="The key is sent there in place of Google, and nowhere else."
        {...bind('proxy')}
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
