import { useState } from 'react';
import { z } from 'zod';
import { count } from '../../../shared/words.ts';
import { type Output, useOperation } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { Checkbox } from '../../ui/fields.tsx';
import { Form } from '../../ui/form.tsx';
import { Card } from '../../ui/layout.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { Empty } from '../../ui/states.tsx';
import { FactList } from '../prolog/code.tsx';
import { PrologEditor, useMistake } from '../prolog/editor.tsx';
import { Vocabulary } from './vocabulary.tsx';
import { useWorld } from './world.tsx';

const MOST_ANSWERS = 200;
const ASK_AGAIN_MS = 2000;

const EXAMPLES = {
  'Every payment': 'payment(_, Agent, Network, Service, _, Amount, _)',
  'Total paid':
    'member(Network, [sandbox, local, devnet, mainnet]),\naggregate_all(sum(_Amount), payment(_, _, Network, _, _, _Amount, _), Total)',
  Refusals: 'refusal(_, Agent, _, Service, _, Code, _)',
};

const compound = z.object({ functor: z.string(), args: z.array(z.unknown()) });

function valueText(value: unknown): string {
  if (typeof value === 'string') return value;
  if (Array.isArray(value)) return `[${value.map(valueText).join(', ')}]`;
  const term = compound.safeParse(value).data;
  return term ? `${term.functor}(${term.args.map(valueText).join(', ')})` : (JSON.stringify(value) ?? '_');
}

function Answers({ answered }: { answered: Output<'logic_query'> }) {
  const { results, support, truncated, undefined_predicates } = answered;
  const variables = [...new Set(results.flatMap(Object.keys))];
  const answers = results.map((values, index) => ({
    values,
    number: index + 1,
    facts: support?.[index] ?? [],
  }));
  return (
    <Card title={`${truncated ? 'The first ' : ''}${count(results.length, 'answer')}`} flush>
      {undefined_predicates.length > 0 && (
        <Notice tone="warning">
          This namespace has no fact or rule for {undefined_predicates.join(', ')}.
        </Notice>
      )}
      {results.length === 0 && <Empty title="No">Nothing that is known makes this true.</Empty>}
      <ol className="answers divided">
        {answers.map(({ values, number, facts }) => (
          <li key={number}>
            <div className="row">
              {variables.length === 0 && <strong>Yes</strong>}
              {variables.map((name) => (
                <span key={name}>
                  <span className="prolog-variable">{name}</span> = {valueText(values[name])}
                </span>
              ))}
            </div>
            {facts.length > 0 && <FactList facts={facts.map(({ text }) => text)} />}
          </li>
        ))}
      </ol>
    </Card>
  );
}

export function QueryConsole() {
  const { world, fields } = useWorld();
  const [query, setQuery] = useState('');
  const [support, setSupport] = useState(false);
  const mistake = useMistake(query, 'goal');
  const [asked, setAsked] = useState<string>();
  // The answers follow the facts. A goal that failed may be a runaway, so it waits for Run.
  const ask = useOperation(
    'logic_query',
    { ...world, query, support, limit: MOST_ANSWERS },
    {
      enabled: ({ state }) => query === asked && state.status !== 'error',
      gcTime: 0,
      throttleMs: ASK_AGAIN_MS,
    },
  );
  const run = () => (query === asked ? void ask.refetch() : setAsked(query));
  const isBlank = query.trim() === '';

  const examples = Object.entries(EXAMPLES).map(([name, goal]) => (
    <Button
      key={name}
      small
      onClick={() => {
        setQuery(goal);
        setAsked(goal);
      }}
    >
      {name}
    </Button>
  ));
  return (
    <>
      <Card
        title="Ask"
        actions={
          <>
            <span className="muted">Try</span>
            {examples}
          </>
        }
      >
        <Form onSubmit={() => isBlank || run()}>
          <div className="fields">{fields}</div>
          <PrologEditor
            label="Goal"
            example="attribute(Who, spend, Spend), Spend > 1000"
            hint="A name with a capital is a variable. Amounts are millionths of a USDC. Ctrl or Cmd with Enter runs it."
            lines={2}
            value={query}
            mistake={mistake}
            onChange={(typed) => {
              setQuery(typed);
              if (typed !== asked) setAsked(undefined);
            }}
          />
          <Vocabulary ledgerOnly />
          <div className="row">
            <Button look="primary" type="submit" disabled={isBlank} busy={ask.isLoading}>
              Run
            </Button>
            <Checkbox checked={support} onChange={setSupport}>
              Show the facts behind each answer
            </Checkbox>
          </div>
        </Form>
      </Card>
      {ask.error?.message !== mistake?.message && <ErrorNotice title="It gave no answer" error={ask.error} />}
      {ask.isSuccess && <Answers answered={ask.data} />}
    </>
  );
}
