import type { SessionState } from '../../core/ledger/inputs.ts';
import { forecastFrom, runwayProjection } from './projection.ts';
import { stateIn } from '../../core/ledger/projection.ts';

export const forecastOf = ({ projections, budget }: SessionState) =>
  forecastFrom(stateIn(runwayProjection, projections), BigInt(budget.spendable));

/** What every reply about a session carries. */
export const budgetAndRunway = (state: SessionState) => ({
  budget: state.budget,
  runway: forecastOf(state).runway,
});
