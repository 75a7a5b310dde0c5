// Buttons that run one operation: at once, or after a question.
import type { MouseEvent, ReactNode } from 'react';
import { type Input, type OperationName, useAction } from '../client/operations.ts';
import { Button, type ButtonProps } from './button.tsx';
import {
  DialogButton,
  DialogHost,
  DoneDialog,
  OperationDialog,
  type OperationDialogProps,
} from './dialog.tsx';
import { ErrorNotice } from './notice.tsx';

interface Call<Name extends OperationName> {
  operation: Name;
  input: Input<Name>;
}

/** Runs its operation on one click. A refusal opens a dialog, so the button fits in any row or heading. */
export function OperationButton<Name extends OperationName>(props: Call<Name> & ButtonProps) {
  const { operation, input, ...button } = props;
  const action = useAction(operation);
  // A double click must not run it twice, or run that of the row that has moved under the pointer.
  const click = ({ detail }: MouseEvent) => detail <= 1 && action.mutate(input);
  return (
    <>
      <Button {...button} busy={action.isPending} onClick={click} />
      {action.error && (
        <DialogHost onClose={action.reset}>
          <DoneDialog title="That did not work">
            <ErrorNotice error={action.error} />
          </DoneDialog>
        </DialogHost>
      )}
    </>
  );
}

/** Asks before it runs its operation. The children say what will happen. */
export function ConfirmButton<Name extends OperationName>(
  props: OperationDialogProps<Name> & { button: ButtonProps },
) {
  const { button, ...dialog } = props;
  return <DialogButton {...button} dialog={<OperationDialog {...dialog} />} />;
}

interface RemoveProps<Name extends OperationName> extends Call<Name> {
  /** The button says the verb, and the dialog "Remove guard flaky?". */
  verb?: string;
  noun: string;
  name: string;
  children: ReactNode;
}

/** A row's `ConfirmButton` for something that cannot be undone. */
export function RemoveButton<Name extends OperationName>(props: RemoveProps<Name>) {
  const { verb = 'Remove', noun, name, ...dialog } = props;
  return (
    <ConfirmButton
      danger
      button={{ small: true, about: name, children: verb }}
      title={`${verb} ${noun} ${name}?`}
      does={`${verb} ${noun}`}
      dismiss="Keep it"
      {...dialog}
    />
  );
}
