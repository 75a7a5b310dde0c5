import { useOperation } from '../../client/operations.ts';
import { useRoute } from '../../client/route.ts';
import { useDebounced } from '../../client/debounced.ts';
import { Page } from '../../ui/layout.tsx';
import { useDraft } from './draft.ts';
import { Editor } from './editor.tsx';
import { Launcher } from './launcher.tsx';
import { RunDetail } from './run-detail.tsx';
import { OpenRuns, Runs } from './runs.tsx';

const CHECK_THROTTLE_MS = 5_000;

function Workbench() {
  const draft = useDraft();
  const content = useDebounced(draft.content);
  const enabled = content.trim() !== '';
  const check = useOperation(
    'workflow_check',
    { content },
    { keepPrevious: true, throttleMs: CHECK_THROTTLE_MS, enabled },
  );
  const { workflow = null, problems = [] } = (enabled && check.data) || {};
  return (
    <Page
      title="Workflows"
      actions={<OpenRuns />}
      summary="Repeatable jobs with a budget. A run that is stopped or cut off goes on without paying twice."
    >
      <div className="workbench">
        <Editor draft={draft} problems={problems} error={check.error} />
        <Launcher draft={draft} workflow={workflow} isSound={problems.length === 0} />
      </div>
      <Runs />
    </Page>
  );
}

export function WorkflowsPage() {
  const { item } = useRoute();
  return item ? <RunDetail runId={item} /> : <Workbench />;
}
