import type { Projection } from '../../core/ledger/projection.ts';
import { upstreamProjection } from '../gateway/upstreams.ts';
import { translationProjection } from '../logic-tools/translation-usage.ts';
import { measuredProjection } from '../models/measured-costs.ts';
import { providerProjection } from '../models/providers.ts';
import { runwayProjection } from '../runway/projection.ts';
import { paidChainsProjection } from '../sellers/paid-chains.ts';
import { askProjection } from '../sellers/refused-asks.ts';
import { usageProjection } from '../spending/model-usage.ts';
import { refusalProjection } from '../stoppages/projection.ts';
import { webhookProjection } from '../webhooks/projection.ts';

/** Every feature that follows the journal. Each store is opened with this list. */
export const PROJECTIONS: readonly Projection[] = [
  runwayProjection,
  usageProjection,
  upstreamProjection,
  translationProjection,
  askProjection,
  paidChainsProjection,
  refusalProjection,
  webhookProjection,
  providerProjection,
  measuredProjection,
];
