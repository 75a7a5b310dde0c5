import { useOperation } from '../../client/operations.ts';

const DOING = {
  check: 'Checking',
  draft: 'Drafting from',
  preview: 'Previewing',
  sweep: 'Sweeping',
  release: 'Releasing from',
};

/** Shows the checks and sweeps that are running, whoever started them. */
export function Progress() {
  const running = useOperation('get_governance', {}).data?.running ?? [];
  return running.map(({ id, kind, context_id, done, total }) => (
    <label key={id} className="running-job">
      {DOING[kind]} {context_id ?? 'every context'}: {Math.floor((100 * done) / (total || 1))}%
      <progress value={done} max={total || 1} />
    </label>
  ));
}
