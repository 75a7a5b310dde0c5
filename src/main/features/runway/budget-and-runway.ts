import type { Runway } from '../../../shared/runway.ts';
import type { SessionState } from '../../core/ledger/inputs.ts';

export const budgetAndRunway = ({ budget, projections }: SessionState) => ({
  budget,
  runway: projections.runway as Runway,
});
