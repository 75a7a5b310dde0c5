// A list's filters live in its route, so that a link can set them and Back returns to them.
import { useEffect, useRef, type ReactNode } from 'react';
import { identifier, MAX_PAGE } from '../../../shared/fields.ts';
import { NETWORKS } from '../../../shared/networks.ts';
import { writeRoute } from '../../../shared/routes.ts';
import { useOperation } from '../../client/operations.ts';
import { useRoute } from '../../client/route.ts';
import { Select } from '../../ui/choice.tsx';
import { TextField } from '../../ui/fields.tsx';
import { NETWORK_NAMES } from '../../ui/words.ts';
import { offerFocus } from './search-focus.ts';

export type Filters = ReturnType<typeof useFilters>;

/** Midnight in the user's zone, `laterDays` after a date. Undefined for what is not yet a date. */
function startOf(date: string | undefined, laterDays: number): string | undefined {
  if (!date || !/^[2-8]\d{3}-\d\d-\d\d$/.test(date)) return undefined;
  const day = new Date(`${date}T00:00`);
  return Number.isNaN(day.setDate(day.getDate() + laterDays)) ? undefined : day.toISOString();
}

export function useFilters() {
  const { page, query } = useRoute();
  const replace = (next: typeof query) => window.location.replace(`#${writeRoute(page, next)}`);
  return {
    query,
    isFiltered: Object.keys(query).length > 0,
    set: (name: string, value: string) => replace({ ...query, [name]: value }),
    clear: () => replace({}),
    /** What every search takes. */
    common: {
      text: query.text?.trim() || undefined,
      agent_id: identifier.safeParse(query.agent).data,
      since: startOf(query.from, 0),
      until: startOf(query.to, 1),
    },
    network: NETWORKS.find((network) => network === query.network),
  };
}

interface FilterProps {
  filters: Filters;
  name: string;
  label: string;
}

/** The route lags behind typing, so it overwrites the field only while the field lacks the focus. */
function TypedFilter({ filters, name, ...field }: FilterProps & { type: string; placeholder?: string }) {
  const box = useRef<HTMLDivElement>(null);
  const value = filters.query[name] ?? '';
  useEffect(() => {
    const input = box.current?.querySelector('input');
    if (input && input !== document.activeElement) input.value = value;
  }, [value]);
  return (
    <div ref={box} className={`filter-${field.type}`}>
      <TextField {...field} maxLength={200} onChange={(typed) => filters.set(name, typed)} />
    </div>
  );
}

/** `options` maps each value to its name. A value that is in the route but not among them is offered too. */
export function ChosenFilter({
  filters,
  name,
  label,
  options,
}: FilterProps & { options: Record<string, string> }) {
  const value = filters.query[name] ?? '';
  const names = new Map([['', 'Any'], ...Object.entries(options)]);
  return (
    <Select
      label={label}
      options={[...new Set([...names.keys(), value])]}
      nameOf={(option) => names.get(option) ?? option}
      value={value}
      onChange={(next) => filters.set(name, next)}
    />
  );
}

export function NetworkFilter({ filters }: { filters: Filters }) {
  return <ChosenFilter filters={filters} name="network" label="Network" options={NETWORK_NAMES} />;
}

/** The text, date and agent filters, followed by the list's own. */
export function FilterBar({
  filters,
  finds,
  children,
}: {
  filters: Filters;
  finds: string;
  children: ReactNode;
}) {
  const agents = useOperation('list_agents', { limit: MAX_PAGE }, { throttleMs: 2000 }).data?.agents ?? [];
  const names = Object.fromEntries(agents.map(({ name }) => [name, name]));
  return (
    <search ref={offerFocus} className="filter-bar">
      <TypedFilter filters={filters} name="text" label="Search" type="search" placeholder={finds} />
      <TypedFilter filters={filters} name="from" label="From" type="date" />
      <TypedFilter filters={filters} name="to" label="To" type="date" />
      <ChosenFilter filters={filters} name="agent" label="Agent" options={names} />
      {children}
    </search>
  );
}
