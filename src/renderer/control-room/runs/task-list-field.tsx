import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { count } from '../../../shared/words.ts';
import { call, dataOf, type Output, useOperation } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { Checkbox, TextArea } from '../../ui/fields.tsx';
import { ErrorNotice } from '../../ui/notice.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { openWith } from '../bridge.ts';
import { Scroller } from '../../ui/scroller.tsx';

type Task = Output<'preview_task_list'>['task_list'][number];

const COLUMNS: Column<Task>[] = [
  { title: 'Type', cell: ({ type }) => <span className="clipped">{type}</span> },
  { title: 'Text', kind: 'wide', cell: ({ text }) => <span className="one-line">{text}</span> },
  { title: 'Free route', cell: ({ allow_local }) => (allow_local ? 'Allowed' : 'No') },
];

/** Returns the field, the tasks of the last preview, and `read`, which parses the current text. */
export function useTaskList(initialLines: string) {
  const [lines, setLines] = useState(initialLines);
  const [fromFile, setFromFile] = useState<Task[] | null>(null);
  const [allLocal, setAllLocal] = useState(false);
  const open = useMutation({
    mutationFn: () => openWith('preview_task_list', {}),
    onSuccess: (opened) => opened && setFromFile(opened.task_list),
  });
  const isTyped = fromFile === null && lines.trim() !== '';
  const preview = useOperation(
    'preview_task_list',
    { text: lines },
    { enabled: isTyped, keepPrevious: true, gcTime: 0 },
  );

  const fault = isTyped ? preview.error?.message : undefined;
  const withRoute = (tasks: Task[] | null | undefined) =>
    tasks?.map((task) => (allLocal ? { ...task, allow_local: true } : task));
  const tasks = withRoute(isTyped ? preview.data?.task_list : fromFile) ?? [];
  /** The preview may be a keystroke behind. */
  const read = async () =>
    withRoute(isTyped ? dataOf(await call('preview_task_list', { text: lines })).task_list : fromFile);

  const field = (
    <>
      {fromFile ? (
        <strong>Task list, from a file</strong>
      ) : (
        <TextArea
          label="Task list (optional)"
          hint={
            fault ??
            'Write one task on each line, the most important first, or paste CSV or JSON. If tasks differ in price, start each with its type, as in “summary | First report”. Runway then warns before the money runs out.'
          }
          placeholder="The text to summarise"
          wrap="off"
          value={lines}
          error={fault}
          onChange={(text) => {
            open.reset();
            setLines(text);
          }}
        />
      )}
      <div className="row">
        <Button small busy={open.isPending} onClick={() => open.mutate()}>
          Open a CSV or JSON file
        </Button>
        {fromFile && (
          <Button small onClick={() => setFromFile(null)}>
            Remove the list
          </Button>
        )}
        <output className="muted">{tasks.length > 0 && count(tasks.length, 'task')}</output>
      </div>
      <ErrorNotice error={open.error} />
      {tasks.length > 0 && (
        <>
          <Checkbox checked={allLocal} onChange={setAllLocal}>
            Allow the free route, a local excerpt, for every task
          </Checkbox>
          <Scroller label="Preview of the task list">
            <Table label="Tasks" columns={COLUMNS} rows={tasks} keyOf={({ id }) => id} />
          </Scroller>
        </>
      )}
    </>
  );
  return { field, tasks, read, isChanged: fromFile !== null || (isTyped && lines !== initialLines) };
}
