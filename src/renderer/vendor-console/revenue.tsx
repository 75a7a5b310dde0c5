import { useState } from 'react';
import { useOperation, type Output } from '../client/operations.ts';
import { BarChart, MOST_SERIES, type ChartSeries } from '../ui/chart.tsx';
import { Choice } from '../ui/choice.tsx';
import { Card } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { useShop } from './shop.tsx';

type Days = Output<'vendor_revenue'>['days'];

const PERIODS = { '7': '7 days', '30': '30 days', '90': '90 days' };

const tickFormat = new Intl.DateTimeFormat(undefined, { day: 'numeric', month: 'short' });
const nameFormat = new Intl.DateTimeFormat(undefined, { weekday: 'short', day: 'numeric', month: 'short' });

const totalOf = (sold: Days[number]['by_product']) =>
  sold.reduce((sum, { revenue }) => sum + BigInt(revenue), 0n);

/** The best-selling products come first. Those beyond the number of colours share the last series. */
function seriesOf(days: Days): ChartSeries[] {
  const ranked = [
    ...Map.groupBy(
      days.flatMap((day) => day.by_product),
      ({ product_id }) => product_id,
    ),
  ]
    .sort(([, one], [, other]) => Number(totalOf(other) - totalOf(one)))
    .map(([id]) => id);
  const groups = [...ranked.slice(0, MOST_SERIES - 1).map((id) => [id]), ranked.slice(MOST_SERIES - 1)];
  return groups
    .filter((ids) => ids.length > 0)
    .map((ids) => ({
      key: ids.join(' '),
      name: ids.length > 1 ? `${ids.length} others` : ids[0],
      amounts: days.map((day) =>
        totalOf(day.by_product.filter(({ product_id }) => ids.includes(product_id))),
      ),
    }));
}

function barOf({ start }: Days[number]) {
  return { tick: tickFormat.format(new Date(start)), name: nameFormat.format(new Date(start)) };
}

export function Revenue() {
  const [period, setPeriod] = useState<keyof typeof PERIODS>('7');
  const query = useOperation(
    'vendor_revenue',
    { network: useShop().network, days: Number(period) },
    { keepPrevious: true },
  );
  const choice = <Choice label="Period" options={PERIODS} value={period} onChange={setPeriod} />;
  return (
    <Card title="Sales by day" actions={choice}>
      <Loaded query={query}>
        {({ orders, days }) =>
          orders === 0 ? (
            <Empty title={`No sales in the last ${days.length} days`} />
          ) : (
            <BarChart label="Sales of each day" bars={days.map(barOf)} series={seriesOf(days)} />
          )
        }
      </Loaded>
    </Card>
  );
}
