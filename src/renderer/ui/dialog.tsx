import { createContext, type KeyboardEvent, type ReactNode, Suspense, use, useId, useState } from 'react';
import { createPortal } from 'react-dom';
import { type Input, type OperationName, type Output, useAction } from '../client/operations.ts';
import { confirmDiscard, useDiscardQuestion, useUnsaved } from '../client/unsaved.ts';
import { Button, type ButtonProps } from './button.tsx';
import { Form } from './form.tsx';
import { ErrorNotice } from './notice.tsx';

const CloseContext = createContext<(() => void) | null>(null);

/** Every dialog is rendered inside one of these. Its owner closes it by no longer rendering it. */
export function DialogHost({ onClose, children }: { onClose: () => void; children: ReactNode }) {
  return (
    <CloseContext value={onClose}>
      <Suspense>{children}</Suspense>
    </CloseContext>
  );
}

/** Returns the function that closes the dialog around this component. */
export function useCloseDialog(): () => void {
  const close = use(CloseContext);
  if (!close) throw new Error('A dialog must be inside a DialogHost.');
  return close;
}

/** Returns a function that opens the dialog, and what to render. Use it where the dialog must outlast its button. */
export function useDialog(dialog: ReactNode) {
  const [isOpen, setOpen] = useState(false);
  const shown = isOpen && <DialogHost onClose={() => setOpen(false)}>{dialog}</DialogHost>;
  return [() => setOpen(true), shown] as const;
}

/** A button that opens a dialog, which starts afresh each time. */
export function DialogButton({ dialog, ...button }: ButtonProps & { dialog: ReactNode }) {
  const [open, shown] = useDialog(dialog);
  return (
    <>
      <Button aria-haspopup="dialog" {...button} onClick={open} />
      {shown}
    </>
  );
}

interface DialogProps {
  title: string;
  /** Called on Enter or a `type="submit"` button, once every field is valid. */
  onSubmit?: () => void;
  /** While it is busy, Escape does nothing, so that the user sees the result. */
  busy?: boolean;
  /** Focuses the title instead of a field, so that an Enter meant for the previous step confirms nothing. */
  readFirst?: boolean;
  buttons: ReactNode;
  children: ReactNode;
}

/** Closing before removal is what returns the focus to the button that opened it. */
function showWhileMounted(dialog: HTMLDialogElement) {
  dialog.showModal();
  dialog.querySelector<HTMLElement>('h2[tabindex]')?.focus();
  return () => dialog.close();
}

const FORM = 'What you typed in this form';
const NOT_WORK = '[type=password], [type=radio], [type=checkbox], [type=search], select';

export function Dialog({ title, onSubmit, busy, readFirst, buttons, children }: DialogProps) {
  const close = useCloseDialog();
  const titleId = useId();
  const [isTyped, setTyped] = useState(false);
  const isUnsaved = isTyped && onSubmit !== undefined && !busy;
  useUnsaved(FORM, isUnsaved);
  function askOnEscape(event: KeyboardEvent) {
    if (event.key !== 'Escape') return;
    // React passes a dialog's events up to the dialog that opened it.
    event.stopPropagation();
    if (!isUnsaved || event.defaultPrevented) return;
    event.preventDefault();
    void confirmDiscard(FORM).then((agreed) => agreed && close());
  }
  return createPortal(
    <dialog
      ref={showWhileMounted}
      className="dialog"
      aria-labelledby={titleId}
      // The browser lets a page refuse only one close request in a row, so with unsaved work it gets none.
      closedby={busy || isUnsaved ? 'none' : 'closerequest'}
      onCancel={(event) => event.target === event.currentTarget && close()}
      onKeyDown={askOnEscape}
      onInput={({ target }) => target instanceof Element && !target.matches(NOT_WORK) && setTyped(true)}
    >
      <Form onSubmit={() => busy || onSubmit?.()}>
        <h2 id={titleId} tabIndex={readFirst ? -1 : undefined}>
          {title}
        </h2>
        {children}
        <div className="row end dialog-buttons">{buttons}</div>
      </Form>
    </dialog>,
    document.body,
  );
}

interface ActionDialogProps extends Pick<DialogProps, 'title' | 'readFirst' | 'children'> {
  /** The result of `useAction`. A step that only leads to another step has none. */
  action?: { isPending: boolean; error: Error | null };
  onSubmit: () => void;
  /** The submit button's words. */
  does: string;
  /** Replaces "Cancel" where that word could be mistaken for the action itself. */
  dismiss?: string;
  danger?: boolean;
  /** Puts Back before Cancel, for a second step. */
  onBack?: () => void;
}

/** In a tall dialog, the error may be out of sight while the buttons are not. */
const reveal = (element: HTMLElement | null) => element?.scrollIntoView({ block: 'nearest' });

/** A form or a confirmation that ends in one action, with Cancel, the wait and the error. */
export function ActionDialog({
  action = { isPending: false, error: null },
  does,
  dismiss = 'Cancel',
  danger,
  onBack,
  children,
  ...dialog
}: ActionDialogProps) {
  const close = useCloseDialog();
  const buttons = (
    <>
      {onBack && (
        <Button disabled={action.isPending} onClick={onBack}>
          Back
        </Button>
      )}
      <Button disabled={action.isPending} onClick={close}>
        {dismiss}
      </Button>
      <Button look={danger ? 'danger' : 'primary'} type="submit" busy={action.isPending}>
        {does}
      </Button>
    </>
  );
  return (
    <Dialog {...dialog} busy={action.isPending} buttons={buttons}>
      {children}
      {action.error && (
        <div ref={reveal}>
          <ErrorNotice error={action.error} />
        </div>
      )}
    </Dialog>
  );
}

/** The one dialog that `confirmDiscard` opens, above any other. */
export function DiscardPrompt() {
  const question = useDiscardQuestion();
  if (!question) return null;
  return (
    <DialogHost onClose={() => question.resolve(false)}>
      <ActionDialog
        danger
        title="Discard your changes?"
        does="Discard"
        dismiss="Keep editing"
        onSubmit={() => question.resolve(true)}
      >
        <p>{question.about} has not been saved.</p>
      </ActionDialog>
    </DialogHost>
  );
}

/** Shows how an action ended. */
export function DoneDialog(dialog: Pick<DialogProps, 'title' | 'children'>) {
  const done = (
    <Button look="primary" onClick={useCloseDialog()}>
      Done
    </Button>
  );
  return <Dialog {...dialog} buttons={done} />;
}

export interface OperationDialogProps<Name extends OperationName> extends Omit<
  ActionDialogProps,
  'action' | 'onSubmit'
> {
  operation: Name;
  /** Null while the fields do not yet make a whole input. */
  input: Input<Name> | null;
  /** Takes the dialog's place once the operation has succeeded. */
  result?: (data: Output<Name>) => ReactNode;
  /** With neither this nor `result`, the dialog closes when the operation succeeds. */
  onDone?: (data: Output<Name>) => void;
}

/** An `ActionDialog` whose action is one operation. */
export function OperationDialog<Name extends OperationName>(props: OperationDialogProps<Name>) {
  const close = useCloseDialog();
  const { operation, input, result, onDone = result ? undefined : close, ...dialog } = props;
  const action = useAction(operation, onDone);
  if (result && action.isSuccess) return result(action.data);
  return <ActionDialog {...dialog} action={action} onSubmit={() => input && action.mutate(input)} />;
}
