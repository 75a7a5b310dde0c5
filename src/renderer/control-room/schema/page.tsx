import { useState } from 'react';
import { type Output, useOperation } from '../../client/operations.ts';
import { leavePage } from '../../client/unsaved.ts';
import { Choice } from '../../ui/choice.tsx';
import { Page } from '../../ui/layout.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Loaded } from '../../ui/states.tsx';
import { Contexts } from './contexts.tsx';
import { Editor } from './editor.tsx';
import { DriftLog } from './log.tsx';
import { Progress } from './progress.tsx';
import { Quarantine } from './quarantine.tsx';
import { Versions } from './versions.tsx';

const VIEWS = ['Drift', 'Declaration'] as const;
type View = (typeof VIEWS)[number];

function Declaration() {
  return (
    <div className="columns">
      <Loaded query={useOperation('get_schema', {})}>{({ content }) => <Editor declared={content} />}</Loaded>
      <Versions />
    </div>
  );
}

function Content({ governance, view }: { governance: Output<'get_governance'>; view: View }) {
  if (governance.content_hash === null) {
    return (
      <>
        <Notice title="No schema is declared">
          When an agent invents a type, rules stop matching and nothing says so. Declare the types that you
          expect, and Governor reports the others.
        </Notice>
        <Editor declared="" />
      </>
    );
  }
  if (view === 'Declaration') return <Declaration />;
  return (
    <>
      <Contexts governance={governance} />
      <Quarantine holdsAny={governance.contexts.some(({ quarantined }) => quarantined > 0)} />
      <DriftLog contexts={governance.contexts} />
    </>
  );
}

export function SchemaPage() {
  const [view, setView] = useState<View>('Drift');
  const query = useOperation('get_governance', {});
  const choice = (
    <Choice label="View" options={VIEWS} value={view} onChange={(next) => leavePage(() => setView(next))} />
  );
  return (
    <Page
      title="Schema"
      summary="What facts should look like, where they have drifted, and which are quarantined."
      actions={query.data?.content_hash && choice}
    >
      <div className="running">
        <Progress />
      </div>
      <Loaded query={query}>{(governance) => <Content governance={governance} view={view} />}</Loaded>
    </Page>
  );
}
