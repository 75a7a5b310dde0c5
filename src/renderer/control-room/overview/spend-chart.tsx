import { useState } from 'react';
import { isModelCall } from '../../../shared/model-calls.ts';
import type { Network } from '../../../shared/networks.ts';
import { writeRoute } from '../../../shared/routes.ts';
import { type Output, useOperation } from '../../client/operations.ts';
import { BarChart, MOST_SERIES } from '../../ui/chart.tsx';
import { Choice } from '../../ui/choice.tsx';
import { Usdc } from '../../ui/figures.tsx';
import { Card } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { type Column, Table } from '../../ui/table.tsx';
import { sellerName } from '../purchases/names.ts';
import { barsOf, foldHours, type Period, PERIODS, useHour } from './periods.ts';

type Spending = Output<'get_spending'>;
type Series = Spending['series'][number];

const SPLITS = { agent: 'By agent', vendor: 'By seller or model' };

/** A model has no address, so it stands where a seller's would, and is searched for by name. */
const isModel = (key: string) => isModelCall({ service_id: key });

function SeriesName({ series, by, network }: { series: Series; by: Spending['by']; network: Network }) {
  const { key, services } = series;
  if (key === null) return 'Others';
  const filter = isModel(key) ? { text: key } : { [by]: key, outcome: 'paid' };
  return (
    <a href={`#${writeRoute('purchases', { ...filter, network })}`} title={key}>
      {by === 'agent' ? key : sellerName(key, services)}
    </a>
  );
}

function useSpending(network: Network, period: Period, by: Spending['by']) {
  const since = new Date(barsOf(period, useHour())[0]?.start ?? 0).toISOString();
  return useOperation(
    'get_spending',
    { network, since, by, limit: MOST_SERIES },
    { keepPrevious: true, throttleMs: 1000 },
  );
}

export function SellersAndModels({ network }: { network: Network }) {
  const columns: Column<Series>[] = [
    {
      title: 'Paid to',
      kind: 'wide',
      cell: (one) => <SeriesName series={one} by="vendor" network={network} />,
    },
    { title: 'Kind', cell: ({ key }) => key && (isModel(key) ? 'Model' : 'Seller') },
    { title: 'Paid', kind: 'number', cell: ({ total }) => <Usdc bare atomic={total} /> },
  ];
  return (
    <Card title="Sellers and models" actions={<span className="muted">USDC, 24 hours</span>} flush>
      <Loaded query={useSpending(network, '24 h', 'vendor')}>
        {({ series }) => (
          <>
            <Table
              label="Sellers and models"
              columns={columns}
              rows={series}
              keyOf={({ key }) => key ?? ''}
              empty={<Empty title="None was paid lately" />}
            />
            {series.some(({ key }) => key && isModel(key)) && (
              <p className="row muted">
                Model calls count against the same caps. Their cost is billed by the provider, so none of it
                leaves the wallet.
              </p>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}

function Chart({ spending, period, network }: { spending: Spending; period: Period; network: Network }) {
  const { since, by } = spending;
  const bars = barsOf(period, useHour());
  const series = spending.series.map((one) => ({
    key: one.key ?? '',
    name: <SeriesName series={one} by={by} network={network} />,
    amounts: foldHours(bars, Date.parse(since), one.hours),
  }));
  return (
    <BarChart label={`Paid in the last ${period}, ${SPLITS[by].toLowerCase()}`} bars={bars} series={series} />
  );
}

export function SpendChart({ network }: { network: Network }) {
  const [by, setBy] = useState<Spending['by']>('agent');
  const [period, setPeriod] = useState<Period>('24 h');
  const query = useSpending(network, period, by);
  return (
    <Card
      title="Spend"
      actions={
        <>
          <Choice label="Split" options={SPLITS} value={by} onChange={setBy} />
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
