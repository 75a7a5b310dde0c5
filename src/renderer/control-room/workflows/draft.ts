// The workflow being edited. It lasts while the window does, so a look at a run or another page loses nothing.
import review from '../../../../examples/workflows/document-review.json?raw';
import invoiceCheck from '../../../../examples/workflows/invoice-check.yaml?raw';
import invoices from '../../../../examples/workflows/invoices.csv?raw';
import triage from '../../../../examples/workflows/support-triage.yaml?raw';
import tickets from '../../../../examples/workflows/tickets.csv?raw';
import type { Network } from '../../../shared/networks.ts';
import { createStore } from '../../client/store.ts';
import { confirmDiscard, holdUnsaved } from '../../client/unsaved.ts';

/** What was typed for an input, or a file that was opened for it. Its text is kept, as the columns may change. */
export type Given = string | { file_name: string; text: string; rows: number };

export interface Draft {
  file_name: string | null;
  content: string;
  inputs: Record<string, Given>;
  /** Another agent or network could not reuse what a run bought, so these choices last as long as the text. */
  agent_id?: string;
  network?: Network;
  /** The text has changes that are in no file. */
  isEdited?: boolean;
}

export const EXAMPLES = {
  'Document review': { file_name: 'document-review.json', content: review, inputs: {} },
  'Support triage': { file_name: 'support-triage.yaml', content: triage, inputs: { tickets } },
  'Invoice check': { file_name: 'invoice-check.yaml', content: invoiceCheck, inputs: { invoices } },
} satisfies Record<string, Draft>;

const kept = createStore<Draft>(EXAMPLES['Document review']);
let release: (() => void) | undefined;

export const { get: keptDraft, useValue: useDraft } = kept;

function keepDraft(draft: Draft): void {
  const before = release;
  const isTyped = Object.values(draft.inputs).some(
    (given) => typeof given === 'string' && !['', tickets, invoices].includes(given),
  );
  release =
    draft.isEdited || isTyped
      ? holdUnsaved(draft.isEdited ? 'The workflow' : "The workflow's input")
      : undefined;
  before?.();
  kept.set(draft);
}

export const changeDraft = (fields: Partial<Draft>) => keepDraft({ ...kept.get(), ...fields });

/** Puts another workflow in the editor, and gives false if the user would rather keep their edits. */
export async function replaceDraft(draft: Draft): Promise<boolean> {
  if (release && !(await confirmDiscard('The workflow in the editor, or its input,'))) return false;
  keepDraft({ agent_id: kept.get().agent_id, ...draft });
  return true;
}
