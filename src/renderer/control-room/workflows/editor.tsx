import { useMutation } from '@tanstack/react-query';
import { useMemo } from 'react';
import { count } from '../../../shared/words.ts';
import { type Output, saveAs } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { Card } from '../../ui/layout.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { openWith } from '../bridge.ts';
import { CodeEditor } from '../prolog/editor.tsx';
import { changeDraft, type Draft, EXAMPLES, keptDraft, replaceDraft } from './draft.ts';

interface EditorProps {
  draft: Draft;
  problems: Output<'workflow_check'>['problems'];
  error: Error | null;
}

export function Editor({ draft, problems, error }: EditorProps) {
  const { content, file_name, isEdited } = draft;
  const open = useMutation({
    mutationFn: () => openWith('open_workflow', {}),
    onSuccess: (opened) => opened && replaceDraft({ ...opened, inputs: {} }),
  });
  const save = useMutation({
    mutationFn: () =>
      saveAs(
        'save_workflow',
        { content },
        file_name ?? `workflow.${/^\s*\{/.test(content) ? 'json' : 'yaml'}`,
      ),
    onSuccess: (saved) =>
      saved && changeDraft({ file_name: saved.path.split(/[\\/]/).at(-1), isEdited: false }),
  });

  const [first, ...others] = problems;
  const line = first?.line ?? 1;
  const column = (content.split('\n', line)[line - 1] ?? '').search(/\w|$/) + 1;
  const mistake = useMemo(
    () => (first ? { line, column, message: first.message } : null),
    [first, line, column],
  );
  const actions = (
    <>
      <Button small busy={open.isPending} onClick={() => open.mutate()}>
        Open a file
      </Button>
      <Button small disabled={content.trim() === ''} busy={save.isPending} onClick={() => save.mutate()}>
        Save as
      </Button>
    </>
  );
  return (
    <Card title="File" actions={actions}>
      <div className="row">
        <span className="muted">Examples</span>
        {Object.entries(EXAMPLES).map(([name, example]) => (
          <Button key={name} small onClick={() => void replaceDraft(example)}>
            {name}
          </Button>
        ))}
      </div>
      <CodeEditor
        label={`${file_name ?? 'Workflow'}${isEdited ? ' (edited)' : ''}`}
        value={content}
        mistake={mistake}
        example={'name: My workflow\nsteps:\n  - id: budget\n    tool: get_budget'}
        hint="JSON or YAML. It is checked as you type."
        lines={8}
        onChange={(text) => text !== keptDraft().content && changeDraft({ content: text, isEdited: true })}
      />
      {others.length > 0 && (
        <Notice tone="warning" title={count(others.length, 'more problem')}>
          {others.map(({ message }) => (
            <p key={message}>{message}</p>
          ))}
        </Notice>
      )}
      <ErrorNotice error={open.error ?? save.error ?? error} />
    </Card>
  );
}
