import { lazy, Suspense } from 'react';
import type { Attempt } from './outcome.tsx';

// Its highlighter is most of CodeMirror, which the start should not wait for.
const FactList = lazy(async () => ({ default: (await import('../prolog/code.tsx')).FactList }));

// The journal keeps a finding as the sentences that the agent was told, which main/features/guards/explain.ts writes.
const FINDING =
  /^The (?<owner>operator's|agent's own) guard "(?<name>[^"]+)" (?:denies it|asks for approval): (?<why>.*?)\.(?: The facts behind that: (?<facts>.*)\.)?$/;
const APPROVAL_ADVICE = / [\d.,]+ USDC needs the operator's approval[^"]*$/;

/** Null unless a guard refused the purchase, or is why it waits. */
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
