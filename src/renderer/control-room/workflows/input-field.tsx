import { useMutation } from '@tanstack/react-query';
import { count } from '../../../shared/words.ts';
import type { Output } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { TextArea, TextField } from '../../ui/fields.tsx';
import { Setting } from '../../ui/layout.tsx';
import { ErrorNotice } from '../../ui/notice.tsx';
import { openWith } from '../bridge.ts';
import type { Given } from './draft.ts';

export type Outline = NonNullable<Output<'workflow_check'>['workflow']>;

interface InputProps {
  input: Outline['inputs'][number];
  given: Given;
  onChange: (given: Given) => void;
}

const FORMS = {
  text: '',
  number: 'A number.',
  boolean: 'Yes or no.',
  list: 'One item on each line, or a JSON list.',
  object: 'A JSON object.',
};

export function InputField({
  input: { name, type, description, columns, has_default },
  given,
  onChange,
}: InputProps) {
  const open = useMutation({
    mutationFn: () => openWith('open_workflow_table', { columns: columns ?? {} }),
    onSuccess: (opened) => opened && onChange({ ...opened, rows: opened.rows.length }),
  });
  if (typeof given !== 'string') {
    const remove = (
      <Button small onClick={() => onChange('')}>
        Remove
      </Button>
    );
    return (
      <Setting actions={remove}>
        <strong>{name}</strong>
        <p>
          {count(given.rows, 'row')} from {given.file_name}
        </p>
      </Setting>
    );
  }

  const form = type === 'table' ? `CSV with ${Object.keys(columns ?? {}).join(', ')}.` : FORMS[type];
  const field = {
    label: name,
    hint: [description?.replace(/\.?$/, '.'), form].filter(Boolean).join(' '),
    placeholder: has_default ? "The file's default" : undefined,
    value: given,
    error: has_default || given.trim() ? null : 'This input has no default. Give it.',
    onChange,
  };
  if (type === 'number' || type === 'boolean') return <TextField {...field} />;
  return (
    <>
      <TextArea {...field} spellCheck={false} wrap={type === 'table' ? 'off' : undefined} />
      {type === 'table' && (
        <div className="row">
          <Button small busy={open.isPending} onClick={() => open.mutate()}>
            Open a CSV for {name}
          </Button>
        </div>
      )}
      <ErrorNotice error={open.error} />
    </>
  );
}
