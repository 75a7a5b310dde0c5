// The four questions that the logic tools put to a model.
import { GovernorError } from '../../../shared/errors.ts';
import type { AuthorizedCall } from '../../platform/operations/operation.ts';
import { GUARD_READS } from '../guards/vocabulary.ts';
import { admitGoal, admitProgram } from '../logic/language/admit.ts';
import { LEDGER_PREDICATES } from '../logic/ledger/predicates.ts';
import type { Entry, World } from '../logic/types.ts';
import { relevantTo } from './relevance.ts';
import { groundFacts, STRUCTURED_FORM } from '../logic/typed-facts.ts';
import type { ToolNeeds } from './access.ts';
import { agentCalling } from '../access/ownership.ts';

const MOST_EXAMPLES = 40;
const MOST_CANDIDATES = 100;
const MOST_CHARACTERS = 300;

const VOCABULARY =
  'Facts are entity(Name), attribute(Entity, Attribute, Value), relation(Subject, Relation, Object), metric(Entity, Metric, Number), tag(Entity, Tag) and context(Key, Value). Reuse the names in the known facts. Quote text with single quotes.';
const PROLOG =
  'Use pure ISO Prolog with findall/3 and aggregate_all/3, and no assert, catch or output. now(T) is the time in milliseconds, and amounts are whole millionths of a USDC (a dollar).';
const formsOf = (predicates: Iterable<{ form: string; meaning: string }>) =>
  [...predicates].map(({ form, meaning }) => `${form}: ${meaning}.`).join(' ');

const INSTRUCTIONS = {
  statement: `Turn the text into Prolog facts without variables, one in each item. State nothing that the text does not. ${VOCABULARY}`,
  question: `Turn the text into one Prolog goal that answers it, as the only item. ${VOCABULARY} ${PROLOG} There are also: ${formsOf(Object.values(LEDGER_PREDICATES))}`,
  rule: `Turn the text into Prolog clauses, one in each item. ${VOCABULARY} ${PROLOG} A rule that limits purchases has the head deny('Why') or require_approval('Why'), and reads only these: ${formsOf(GUARD_READS.values())}`,
  forget:
    'The text says what to forget. Give the handle of each known fact that it clearly covers, one in each item. Leave out any that is in doubt.',
};

/**
 * Text that starts like a term or contains ":-" is treated as Prolog, so a mistake in it is reported and not sent to a
 * model.
 */
export const looksLikeProlog = (text: string) => /^\s*(%|\/\*|[a-z]\w*\()|:-/.test(text);

export function plainLanguage(
  { logic, translator, reserved }: ToolNeeds,
  call: AuthorizedCall,
  world: World,
) {
  async function known(text: string, most: number): Promise<Entry[]> {
    const entries = [
      ...(await relevantTo(logic, world, text)),
      ...(await logic.list(world, { status: 'active' }, { limit: most })),
    ];
    return [...new Map(entries.map((entry) => [entry.handle, entry])).values()].slice(0, most);
  }

  function request(kind: keyof typeof INSTRUCTIONS, text: string, entries: Entry[], structuredForm: string) {
    const shown = entries.map(({ handle, text }) => ({ handle, fact: text.slice(0, MOST_CHARACTERS) }));
    const facts = { text, known: kind === 'forget' ? shown : shown.map(({ fact }) => fact) };
    const agentId = agentCalling(call);
    return { agentId, instruction: INSTRUCTIONS[kind], facts, structuredForm, signal: call.signal };
  }

  async function asProlog<Result>(
    kind: keyof typeof INSTRUCTIONS,
    text: string,
    structuredForm: string,
    admit: (prolog: string) => Result,
  ) {
    return translator(request(kind, text, await known(text, MOST_EXAMPLES), structuredForm), (items) => {
      if (items.length === 0) throw new GovernorError('NOT_UNDERSTOOD', 'Nothing was done.');
      return admit(items.map((item) => item.trim().replace(/\.?$/, '.')).join('\n'));
    });
  }

  return {
    facts: (statement: string) =>
      asProlog('statement', statement, STRUCTURED_FORM, (prolog) =>
        groundFacts(prolog, reserved, 'A statement adds facts only. Use logic_constrain for a rule.'),
      ),

    goal: (question: string) =>
      asProlog(
        'question',
        question,
        'Give query, a Prolog goal such as "attribute(Who, tier, 2)", or patterns.',
        (goal) => {
          admitGoal(goal);
          return goal;
        },
      ),

    rule: (text: string) =>
      asProlog(
        'rule',
        text,
        'Give rule as Prolog, such as "vip(C) :- attribute(C, spend, S), S > 1000."',
        (rule) => {
          admitProgram(rule, reserved);
          return rule;
        },
      ),

    /** The model can only choose among the entries that it was shown. */
    async toForget(pattern: string) {
      const candidates = await known(pattern, MOST_CANDIDATES);
      const form = 'Give handles, which logic_reflect lists, or a tag or a predicate.';
      return translator(request('forget', pattern, candidates, form), (handles) =>
        candidates.filter(({ handle }) => handles.includes(handle)),
      );
    },
  };
}
