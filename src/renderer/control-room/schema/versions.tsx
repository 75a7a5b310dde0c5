import { useState } from 'react';
import { type Output, useOperation } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Select } from '../../ui/choice.tsx';
import { Time } from '../../ui/figures.tsx';
import { Card } from '../../ui/layout.tsx';
import { Loaded } from '../../ui/states.tsx';
import { Table } from '../../ui/table.tsx';
import { Comparison, shortHash } from './changes.tsx';

type Version = Output<'list_schema_versions'>['versions'][number];

function Text({ hash }: { hash: string }) {
  return (
    <Loaded query={useOperation('get_schema', { hash })}>{({ content }) => <pre>{content}</pre>}</Loaded>
  );
}

function Compare({ hashes }: { hashes: string[] }) {
  const [from, setFrom] = useState(hashes[1] ?? '');
  const [to, setTo] = useState(hashes[0] ?? '');
  return (
    <Card title="What changed">
      <div className="fields">
        <Select label="From" options={hashes} nameOf={shortHash} value={from} onChange={setFrom} />
        <Select label="To" options={hashes} nameOf={shortHash} value={to} onChange={setTo} />
      </div>
      <Comparison from={from} to={to} />
    </Card>
  );
}

function List({ versions }: { versions: Version[] }) {
  const hashes = [...new Set(versions.map(({ content_hash }) => content_hash))];
  return (
    <div className="stack">
      {hashes.length > 1 && <Compare key={hashes[0]} hashes={hashes} />}
      <Card title="Versions" flush>
        <Table<Version>
          label="Versions"
          rows={versions}
          keyOf={({ schema_name, content_hash }) => content_hash + schema_name}
          columns={[
            {
              title: 'Version',
              kind: 'wide',
              cell: (version) => (
                <>
                  {version.schema_name} <code>{shortHash(version.content_hash)}</code>{' '}
                  {version === versions[0] && <Badge tone="good">In force</Badge>}
                </>
              ),
            },
            { title: 'Declared', cell: ({ declared_at }) => <Time at={declared_at} /> },
          ]}
          details={({ content_hash }) => <Text hash={content_hash} />}
        />
      </Card>
    </div>
  );
}

export function Versions() {
  const query = useOperation('list_schema_versions', {});
  return <Loaded query={query}>{({ versions }) => <List versions={versions} />}</Loaded>;
}
