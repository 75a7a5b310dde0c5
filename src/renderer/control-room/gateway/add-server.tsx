import { useState } from 'react';
import { useAction, useOperation } from '../../client/operations.ts';
import { Choice } from '../../ui/choice.tsx';
import { ActionDialog, useCloseDialog } from '../../ui/dialog.tsx';
import { TextArea, TextField, useTexts } from '../../ui/fields.tsx';
import { Notice } from '../../ui/notice.tsx';

const WAYS = ['Command', 'URL', 'Paste JSON'] as const;

const EXAMPLE = JSON.stringify(
  {
    mcpServers: {
      files: { command: 'npx', args: ['-y', '@modelcontextprotocol/server-filesystem', '/srv/docs'] },
    },
  },
  null,
  2,
);

const linesOf = (text: string) => text.split('\n').flatMap((line) => line.trim() || []);

/** Null if a line lacks the separator. */
function pairsIn(text: string, separator: string): Record<string, string> | null {
  const pairs = linesOf(text).map((line) => line.split(separator));
  if (pairs.some((parts) => parts.length < 2)) return null;
  return Object.fromEntries(pairs.map(([name = '', ...rest]) => [name.trim(), rest.join(separator).trim()]));
}

export function AddServer() {
  const [way, setWay] = useState<(typeof WAYS)[number]>('Command');
  const [typed, bind] = useTexts({
    name: '',
    command: '',
    args: '',
    env: '',
    url: '',
    headers: '',
    content: '',
    seconds: '',
  });
  const field = (key: keyof typeof typed) => ({ ...bind(key), spellCheck: false });
  const close = useCloseDialog();
  const [add, addAll] = [useAction('add_upstream', close), useAction('import_upstreams', close)];
  const name = typed.name.trim();
  const [env, headers] = [pairsIn(typed.env, '='), pairsIn(typed.headers, ':')];
  const isTaken = useOperation('list_upstreams', {}).data?.servers.some((server) => server.name === name);

  function submit() {
    const common = { name, timeout_seconds: typed.seconds ? Number(typed.seconds) : undefined };
    if (way === 'Paste JSON') addAll.mutate({ content: typed.content });
    else if (way === 'URL') add.mutate({ ...common, url: typed.url, headers: headers ?? {} });
    else add.mutate({ ...common, command: typed.command, args: linesOf(typed.args), env: env ?? {} });
  }

  return (
    <ActionDialog
      title="Add an MCP server"
      does={way === 'URL' ? 'Add and connect' : 'Add and start'}
      action={way === 'Paste JSON' ? addAll : add}
      onSubmit={submit}
    >
      <Choice label="How to add it" options={WAYS} value={way} onChange={setWay} />
      {way === 'Paste JSON' ? (
        <TextArea
          required
          label="Configuration"
          hint="From Claude Desktop, Cursor, Gemini CLI or VS Code. A server of the same name is replaced."
          rows={12}
          placeholder={EXAMPLE}
          {...field('content')}
        />
      ) : (
        <TextField
          required
          label="Name"
          hint={`Agents see its tools as ${name || 'NAME'}__TOOL. Use small letters, digits and "_".`}
          {...field('name')}
        />
      )}
      {way === 'Command' && (
        <>
          <TextField required label="Program" placeholder="npx" {...field('command')} />
          <TextArea label="Arguments" hint="One on each line, without quotes." rows={3} {...field('args')} />
          <TextArea
            label="Environment"
            hint="NAME=value on each line. Values are stored encrypted, and never shown again."
            error={env ? null : 'Write each line as NAME=value.'}
            rows={2}
            {...field('env')}
          />
        </>
      )}
      {way === 'URL' && (
        <>
          <TextField required label="Server's URL" placeholder="https://" {...field('url')} />
          <TextArea
            label="Headers"
            hint="Name: value on each line. Values are stored encrypted, and never shown again."
            error={headers ? null : 'Write each line as Name: value.'}
            rows={2}
            {...field('headers')}
          />
        </>
      )}
      {way !== 'Paste JSON' && (
        <TextField
          type="number"
          min={1}
          max={240}
          label="Seconds that a call may take"
          placeholder="50"
          {...field('seconds')}
        />
      )}
      {way !== 'Paste JSON' && isTaken && !add.isPending && (
        <Notice tone="warning" title={`This replaces ${name}`}>
          Its grants and approvals stay. Give its secrets again.
        </Notice>
      )}
      {way !== 'URL' && (
        <Notice tone="warning" title="A command runs with all your rights">
          It can read your files, Governor's among them. Add only programs that you trust.
        </Notice>
      )}
    </ActionDialog>
  );
}
