import { progressText } from '../../shared/progress.ts';
import { useOperation } from '../client/operations.ts';

/** The exports and audits under way, whoever began them. */
export function JobProgress({ source }: { source: 'get_progress' | 'vendor_progress' }) {
  const running = useOperation(source, {}).data?.running ?? [];
  return (
    <aside className="running" aria-label="Under way">
      {running.map((job) => (
        <label key={job.id} className="running-job">
          {progressText(job)}
          <progress value={job.percent ?? undefined} max={100} />
        </label>
      ))}
    </aside>
  );
}
