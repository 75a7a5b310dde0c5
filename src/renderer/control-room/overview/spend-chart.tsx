import { useState } from 'react';
import type { Network } from '../../../shared/networks.ts';
import { writeRoute } from '../../../shared/routes.ts';
import { type Output, useOperation } from '../../client/operations.ts';
import { BarChart, MOST_SERIES } from '../../ui/chart.tsx';
import { Choice } from '../../ui/choice.tsx';
import { Card } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { vendorName } from '../purchases/vendor-name.ts';
import { barsOf, foldHours, type Period, PERIODS, useHour } from './periods.ts';

type Spending = Output<'get_spending'>;

function Chart({ spending, period, network }: { spending: Spending; period: Period; network: Network }) {
  const { since, by } = spending;
  const bars = barsOf(period, useHour());
  const series = spending.series.map(({ key, services, hours }) => ({
    key: key ?? '',
    name:
      key === null ? (
        'Others'
      ) : (
        <a href={`#${writeRoute('purchases', { [by]: key, network, outcome: 'paid' })}`} title={key}>
          {by === 'agent' ? key : vendorName(key, services)}
        </a>
      ),
    amounts: foldHours(bars, Date.parse(since), hours),
  }));
  return <BarChart label={`Paid in the last ${period}, by ${by}`} bars={bars} series={series} />;
}

export function SpendChart({ network }: { network: Network }) {
  const [by, setBy] = useState<Spending['by']>('agent');
  const [period, setPeriod] = useState<Period>('24 h');
  const since = new Date(barsOf(period, useHour())[0]?.start ?? 0).toISOString();
  const query = useOperation(
    'get_spending',
    { network, since, by, limit: MOST_SERIES },
    { keepPrevious: true, throttleMs: 1000 },
  );
  return (
    <Card
      title="Spend"
      actions={
        <>
          <Choice
            label="Split"
            options={['agent', 'vendor']}
            nameOf={(one) => `By ${one}`}
            value={by}
            onChange={setBy}
          />
          <Choice label="Period" options={PERIODS} value={period} onChange={setPeriod} />
        </>
      }
    >
      <div className="replaceable" aria-busy={query.isPlaceholderData}>
        <Loaded query={query}>
          {(spending) =>
            spending.series.length === 0 ? (
              <Empty title={`Nothing was paid in the last ${period}`} />
            ) : (
              <Chart spending={spending} period={period} network={network} />
            )
          }
        </Loaded>
      </div>
    </Card>
  );
}
