import { useState } from 'react';
import { type Output, useAction, useOperation } from '../../client/operations.ts';
import { confirmDiscard } from '../../client/unsaved.ts';
import type { Network } from '../../../shared/networks.ts';
import { Select } from '../../ui/choice.tsx';
import { ActionDialog, useCloseDialog } from '../../ui/dialog.tsx';
import { NameField, TextField } from '../../ui/fields.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Loaded } from '../../ui/states.tsx';
import { PrologEditor, useMistake } from '../prolog/editor.tsx';
import { useActionFields } from './action-fields.tsx';

const TEMPLATES = new Map([
  ['A purchase is refused', 'refused(Id, Service, Code) :-\n  refusal(Id, _, _, Service, _, Code, _).'],
  ['A seller fails', 'vendor_failed(Id, Service) :-\n  failure(Id, _, _, Service, _, _, _).'],
  ['A payee is first paid', 'new_payee(Network, Payee) :-\n  first_payment(_, Network, Payee, _).'],
  ['A percept changes', 'changed(Name, Value, Time) :-\n  percept_changed(Name, _, Value, Time).'],
  ['My own rule matches', ''],
]);

export type Trigger = Output<'governor_triggers'>['triggers'][number] & { agent_id: string };

interface AddTriggerProps {
  agent_id: string;
  taken?: string[];
  /** The trigger that this one replaces. */
  old?: Trigger & { network?: Network };
}

const watchesItsHead = ({ rule, when }: Trigger) =>
  rule.replace(/\s/g, '').startsWith(`${when.replace(/\s/g, '')}:-`);

export function AddTrigger({ agent_id, taken = [], old }: AddTriggerProps) {
  const add = useAction('logic_constrain', useCloseDialog());
  const [template, setTemplate] = useState('A purchase is refused');
  const [rule, setRule] = useState(old?.rule ?? TEMPLATES.get(template) ?? '');
  const [typedName, setTypedName] = useState(old?.name ?? '');
  const [goal, setGoal] = useState(old && !watchesItsHead(old) ? old.when : '');
  const [action, actionFields] = useActionFields(['reflect', 'buy', 'tool', 'plan'], old);
  const trigger = { ...action, when: goal.trim() || undefined };
  const mistake = useMistake(rule, 'clauses');
  const head = /^\w+/m.exec(rule)?.[0] ?? '';
  const name = typedName.trim() || head;
  const stored = useOperation('logic_reflect', { agent_id, summary_only: true }).data?.summary;
  const sameHead =
    add.isIdle &&
    !old?.rule.startsWith(head) &&
    stored?.find(({ predicate }) => predicate.startsWith(`${head}/`));
  async function start(next: string) {
    const isTyped = rule.trim() !== '' && rule !== TEMPLATES.get(template);
    if (isTyped && !(await confirmDiscard('The rule'))) return;
    setTemplate(next);
    setRule(TEMPLATES.get(next) ?? '');
  }
  return (
    <ActionDialog
      title={old ? `Edit ${old.name}` : 'Add a trigger'}
      does={old ? 'Save trigger' : 'Add trigger'}
      action={add}
      onSubmit={() => add.mutate({ agent_id, namespace: old?.namespace, name, rule, raw: true, trigger })}
    >
      {!old && (
        <div className="fields">
          <Select
            label="When"
            options={[...TEMPLATES.keys()]}
            value={template}
            onChange={(next) => void start(next)}
          />
          <NameField
            placeholder={name}
            isTaken={taken.includes(name)}
            value={typedName}
            onChange={setTypedName}
          />
        </div>
      )}
      <PrologEditor
        label="Rule"
        example="vip(Who) :- attribute(Who, spend, Spend), Spend > 1000."
        hint={`It fires once for each new match, as ${agent_id}, while the loop is on.`}
        lines={3}
        value={rule}
        mistake={mistake}
        onChange={setRule}
      />
      {sameHead && (
        <Notice tone="warning">
          {sameHead.predicate} is defined already, and what matches that fires this too. To keep them apart,
          rename the rule's head.
        </Notice>
      )}
      {old && (
        <TextField label="Goal to watch" placeholder="The head of the rule" value={goal} onChange={setGoal} />
      )}
      {actionFields}
      {old && (
        <p className="muted">
          Saving replaces its rule and makes it active, with a new history and a new session. Facts that
          already match will not fire it.
        </p>
      )}
    </ActionDialog>
  );
}

/** The network of its action is that of its session. */
export function EditTrigger({ trigger }: { trigger: Trigger }) {
  const { agent_id, session_id, steps } = trigger;
  const named = session_id ?? steps.map(({ args }) => args.session_id).find((id) => typeof id === 'string');
  const session = useOperation('get_session', { session_id: named ?? '' }, { enabled: named !== undefined });
  const form = (network?: Network) => <AddTrigger agent_id={agent_id} old={{ ...trigger, network }} />;
  return named === undefined ? form() : <Loaded query={session}>{({ network }) => form(network)}</Loaded>;
}
