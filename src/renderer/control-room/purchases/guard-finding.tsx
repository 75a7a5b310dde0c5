import { lazy, Suspense } from 'react';
import type { Output } from '../../client/operations.ts';

type Attempt = Pick<Output<'get_purchase'>, 'code' | 'reason'>;

// The highlighter loads most of CodeMirror, which start-up should not wait for.
const FactList = lazy(async () => ({ default: (await import('../prolog/code.tsx')).FactList }));

// The journal stores a guard's decision only as the sentences that main/features/guards/explain.ts wrote, so they
// are parsed here.
const FINDING =
  /^The (?<owner>operator's|agent's own) guard "(?<name>[^"]+)" (?:denies it|asks for approval): (?<why>.*?)\.(?: The facts behind that: (?<facts>.*)\.)?$/;
const APPROVAL_ADVICE = / [\d.,]+ USDC needs the operator's approval[^"]*$/;

/** Returns null unless a guard refused the purchase or asked for its approval. */
export function findingOn({ code, reason }: Attempt) {
  if (code !== 'RULE_DENIED' && code !== 'APPROVAL_PENDING') return null;
  const { owner, name, why, facts } = FINDING.exec(reason?.replace(APPROVAL_ADVICE, '') ?? '')?.groups ?? {};
  if (name === undefined) return null;
  const guard = `${owner === "operator's" ? 'Your' : "The agent's own"} guard “${name}”`;
  return {
    sentence: `${guard} ${code === 'RULE_DENIED' ? 'refused it' : 'asks for your approval'}: ${why}.`,
    facts: facts?.split(/(?<=\)); /) ?? [],
  };
}

/** The facts behind a guard's finding, for a purchase's `<Facts>`. */
export function findingFacts(attempt: Attempt) {
  const facts = findingOn(attempt)?.facts ?? [];
  return {
    'Guard saw':
      facts.length > 0 ? (
        <Suspense>
          <FactList facts={facts} />
        </Suspense>
      ) : null,
  };
}
