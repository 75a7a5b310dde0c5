import type { SessionState } from '../../core/ledger/inputs.ts';
import { stateIn } from '../../core/ledger/projection.ts';
import { forecastFrom, runwayProjection } from './projection.ts';

export const forecastOf = ({ projections, remaining }: SessionState) =>
  forecastFrom(stateIn(runwayProjection, projections), remaining);

/** What every reply about a session carries. */
export const budgetAndRunway = (state: SessionState) => ({
  budget: state.budget,
  runway: forecastOf(state).runway,
});
