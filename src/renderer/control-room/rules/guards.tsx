import { useState } from 'react';
import { count } from '../../../shared/words.ts';
import { type Output, useOperation } from '../../client/operations.ts';
import { leavePage } from '../../client/unsaved.ts';
import { Button } from '../../ui/button.tsx';
import { Time } from '../../ui/figures.tsx';
import { Card, Facts } from '../../ui/layout.tsx';
import { Notice } from '../../ui/notice.tsx';
import { RemoveButton } from '../../ui/operation-button.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { OPERATOR, useOwner } from '../owners.tsx';
import { FactList, Prolog } from '../prolog/code.tsx';
import { type Guard, GuardEditor } from './guard-editor.tsx';

function columnsWith(edit: (guard: Guard) => void): Column<Guard>[] {
  return [
    {
      title: 'Guard',
      kind: 'wide',
      cell: ({ name, description, rule }) => (
        <>
          <strong>{name}</strong>
          <div className="muted one-line">{description || rule}</div>
        </>
      ),
    },
    { title: 'Set', cell: (guard) => <Time at={guard.set_at} /> },
    {
      title: 'Change',
      kind: 'number',
      cell: (guard) => (
        <div className="row">
          {guard.agent_id === null && (
            <Button small about={guard.name} onClick={() => edit(guard)}>
              Edit
            </Button>
          )}
          <RemoveButton
            operation="remove_guard"
            input={{ name: guard.name, agent_id: guard.agent_id ?? undefined }}
            noun="guard"
            name={guard.name}
          >
            <p>The purchases that it stops go through again, if the caps allow them.</p>
            <Prolog text={guard.rule} />
          </RemoveButton>
        </div>
      ),
    },
  ];
}

function GuardDetails({ guard: { rule, time_zone, look_back_minutes } }: { guard: Guard }) {
  const lookBack = look_back_minutes && count(look_back_minutes, 'minute');
  return <Facts facts={{ Rule: <Prolog text={rule} />, 'Time zone': time_zone, 'Looks back': lookBack }} />;
}

const MOST_FACTS_SHOWN = 200;

export function Guards() {
  const [owner, ownerField] = useOwner('Set by', { inline: true, first: OPERATOR });
  const query = useOperation('list_guards', owner === OPERATOR ? {} : { agent_id: owner });
  const [editing, setEditing] = useState<Guard>();
  const [saved, setSaved] = useState<Output<'set_guard'>>();
  const empty = (
    <Empty title="No guards">
      {owner === OPERATOR
        ? "Add one below. It applies to every agent's purchases."
        : 'An agent may set guards on its own purchases. Yours apply to it as well.'}
    </Empty>
  );
  return (
    <>
      <Card title="In force" actions={ownerField} flush>
        <Loaded query={query}>
          {({ guards, facts }) => (
            <>
              <Table
                label="Guards"
                columns={columnsWith((guard) => leavePage(() => setEditing(guard)))}
                rows={guards}
                keyOf={(guard) => guard.name}
                details={(guard) => <GuardDetails guard={guard} />}
                empty={empty}
              />
              {saved && (owner !== OPERATOR || guards.some(({ name }) => name === saved.name)) && (
                <Notice tone={saved.warning ? 'warning' : 'good'}>
                  {saved.name} now applies to every purchase. {saved.warning}
                </Notice>
              )}
              {facts.length > 0 && (
                <details className="filters">
                  <summary>They read {count(facts.length, 'fact')} of your namespace “guards”</summary>
                  <FactList facts={facts.slice(0, MOST_FACTS_SHOWN)} />
                </details>
              )}
            </>
          )}
        </Loaded>
      </Card>
      <GuardEditor
        key={`${editing?.name}/${saved?.set_at}`}
        editing={editing}
        onCancel={() => setEditing(undefined)}
        onSaved={(guard) => {
          setSaved(guard);
          setEditing(undefined);
        }}
      />
    </>
  );
}
