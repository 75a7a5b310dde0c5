import { chainOn } from '../../../shared/networks.ts';
import type { Output } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { Usdc } from '../../ui/figures.tsx';
import { Facts } from '../../ui/layout.tsx';
import { AddSeller } from '../sellers/add-seller.tsx';

type Candidate = Output<'get_service_search'>['candidates'][number];

function Approval({ candidate, isRecommended }: { candidate: Candidate; isRecommended: boolean }) {
  const { network, resource, method, approved_as, permit_id, compatible } = candidate;
  if (approved_as)
    return (
      <p className="approved">
        Agents can buy it as <strong>{approved_as}</strong>
      </p>
    );
  if (permit_id)
    return (
      <p className="approved">
        Agents can buy it now, under the permit <strong>{permit_id}</strong>
      </p>
    );
  if (!compatible) return <Badge tone="bad">Incompatible</Badge>;
  return (
    <DialogButton
      about={resource}
      small
      look={isRecommended ? 'primary' : 'plain'}
      dialog={<AddSeller network={network} url={resource} method={method ?? undefined} />}
    >
      Approve
    </DialogButton>
  );
}

export function Listing({ candidate, isRecommended }: { candidate: Candidate; isRecommended: boolean }) {
  const { resource, description, amount, task_fit, within_budget, payers_30d, reasons, issues } = candidate;
  return (
    <li className={isRecommended ? 'recommended' : undefined}>
      <div className="stack">
        <p>
          {isRecommended && <Badge tone="good">Recommended</Badge>} <strong>{resource}</strong>
        </p>
        <p>{description || 'It has no description.'}</p>
        {reasons.length > 0 && <p className="muted">Gemini: {reasons.join(' ')}</p>}
        {issues.length > 0 && <p className="field-error">{issues.join(' ')}</p>}
        <div className="row">
          <Approval candidate={candidate} isRecommended={isRecommended} />
        </div>
      </div>
      <Facts
        facts={{
          Price: (
            <strong>
              <Usdc atomic={amount} />
            </strong>
          ),
          Chain: chainOn(candidate.network, candidate.chain).title,
          'Task fit': task_fit === null ? 'Not judged' : `${task_fit} of 100`,
          Cap: within_budget ? 'Fits' : <span className="field-error">Over the cap</span>,
          Payers: payers_30d === null ? null : `${payers_30d.toLocaleString()} in 30 days`,
        }}
      />
    </li>
  );
}
