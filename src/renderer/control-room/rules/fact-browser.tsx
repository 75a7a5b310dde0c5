import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { count } from '../../../shared/words.ts';
import { type Output, saveAs } from '../../client/operations.ts';
import { useDebounced } from '../../client/debounced.ts';
import { Badge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { Copyable } from '../../ui/copy.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { TextField } from '../../ui/fields.tsx';
import { Time } from '../../ui/figures.tsx';
import { Card, Facts } from '../../ui/layout.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { RemoveButton } from '../../ui/operation-button.tsx';
import { usePage } from '../../ui/pager.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { openWith } from '../bridge.ts';
import { Prolog } from '../prolog/code.tsx';
import { AddFacts } from './add-facts.tsx';
import { useWorld, type World } from './world.tsx';

type Entry = NonNullable<Output<'logic_reflect'>['facts']>[number];

const PAGE_SIZE = 25;
const MOST_RULES_SHOWN = 100;
/** A search reads every fact, and a busy agent changes them many times a second. */
const THROTTLE_MS = 1000;

function tagOf(entry: Entry): string {
  const tag = entry.type === 'tag' ? entry.label : entry.tag;
  return typeof tag === 'string' ? tag : '';
}

function Entries({ noun, entries, world }: { noun: 'Fact' | 'Rule'; entries: Entry[]; world: World }) {
  const columns: Column<Entry>[] = [
    {
      title: noun,
      kind: 'wide',
      cell: ({ text, status }) => (
        <div className="few-lines">
          {status === 'quarantined' && <Badge tone="warning">Quarantined</Badge>} <Prolog text={text} />
        </div>
      ),
    },
    {
      title: 'Tag',
      cell: (entry) => (
        <span className="clipped muted tag" title={tagOf(entry)}>
          {tagOf(entry)}
        </span>
      ),
    },
    { title: 'Added', cell: (entry) => <Time at={entry.created_at} /> },
    {
      title: 'Change',
      kind: 'number',
      cell: ({ handle, text }) => (
        <RemoveButton
          operation="logic_forget"
          input={{ ...world, handles: [handle] }}
          verb="Forget"
          noun={noun.toLowerCase()}
          name={handle}
        >
          <Prolog text={text} />
          {noun === 'Rule' && <p>A trigger that is named after a rule goes with its last clause.</p>}
        </RemoveButton>
      ),
    },
  ];
  const details = ({ handle, text }: Entry) => (
    <Facts
      facts={{ 'In full': <Prolog text={text} />, Handle: <Copyable text={handle} what="the handle" /> }}
    />
  );
  return (
    <Table
      label={`${noun}s`}
      columns={columns}
      rows={entries}
      keyOf={(entry) => entry.handle}
      details={details}
    />
  );
}

function Listing({ world, filter }: { world: World; filter: { containing?: string; tag?: string } }) {
  const input = { ...world, ...filter, limit: PAGE_SIZE };
  const { query, pager, isLatest } = usePage('logic_reflect', input, THROTTLE_MS);
  return (
    <Loaded query={query}>
      {({ total, fact_count, constraint_count, facts = [], constraints = [] }) =>
        total === 0 ? (
          <Empty title={filter.containing || filter.tag ? 'Nothing matches' : 'Nothing is stored here'}>
            Add a fact or import a file. While an agent's loop is on, each of its calls becomes a fact too.
          </Empty>
        ) : (
          <>
            {isLatest && <Entries noun="Rule" entries={constraints.slice(-MOST_RULES_SHOWN)} world={world} />}
            <Entries noun="Fact" entries={facts} world={world} />
            <div className="row spread">
              <span className="muted">
                {count(fact_count, 'fact')} and {count(constraint_count, 'rule')}
                {constraint_count > MOST_RULES_SHOWN && `, of which the newest ${MOST_RULES_SHOWN} are shown`}
              </span>
              {pager}
            </div>
          </>
        )
      }
    </Loaded>
  );
}

export function FactBrowser() {
  const { world, fields, moveTo } = useWorld();
  const [search, setSearch] = useState('');
  const [tag, setTag] = useState('');
  const filter = useDebounced({ containing: search.trim() || undefined, tag: tag.trim() || undefined });
  const [message, setMessage] = useState<string>();
  const transfer = useMutation({
    async mutationFn(way: 'in' | 'out') {
      if (way === 'in') return (await openWith('logic_import', world))?.message;
      const saved = await saveAs('logic_export', world, `facts-${world.agent_id}.json`);
      return saved ? `Saved ${count(saved.count, 'item')} to ${saved.path}` : undefined;
    },
    onSettled: (said) => setMessage(said),
  });
  const onAdded = (namespace: string, said: string) => {
    transfer.reset();
    moveTo(namespace);
    setMessage(said);
  };
  const transferButton = (way: 'in' | 'out', label: string) => (
    <Button
      small
      busy={transfer.isPending && transfer.variables === way}
      onClick={() => transfer.mutate(way)}
    >
      {label}
    </Button>
  );
  const actions = (
    <>
      {transferButton('in', 'Import')}
      {transferButton('out', 'Export')}
      <DialogButton look="primary" dialog={<AddFacts world={world} onAdded={onAdded} />}>
        Add a fact or a rule
      </DialogButton>
    </>
  );
  return (
    <Card title="Facts and rules" actions={actions} flush>
      <div className="fields filters">
        {fields}
        <TextField type="search" label="Search" maxLength={200} value={search} onChange={setSearch} />
        <TextField label="Tag" placeholder="Any" value={tag} onChange={setTag} />
      </div>
      {message && <Notice tone="good">{message}</Notice>}
      <ErrorNotice error={transfer.error} />
      <Listing key={JSON.stringify([world, filter])} world={world} filter={filter} />
    </Card>
  );
}
