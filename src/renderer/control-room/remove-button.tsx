import type { ReactNode } from 'react';
import type { Input, OperationName } from '../client/operations.ts';
import { ConfirmButton } from '../ui/dialog.tsx';

interface RemoveProps<Name extends OperationName> {
  operation: Name;
  input: Input<Name>;
  /** The button says the verb, and the dialog "Remove guard flaky?". */
  verb: string;
  noun: string;
  name: string;
  children: ReactNode;
}

/** A row's button for something that cannot be undone. Its children say what will happen. */
export function RemoveButton<Name extends OperationName>({ verb, noun, name, ...dialog }: RemoveProps<Name>) {
  return (
    <ConfirmButton
      danger
      button={{ small: true, 'aria-label': `${verb} ${name}`, children: verb }}
      title={`${verb} ${noun} ${name}?`}
      does={`${verb} ${noun}`}
      dismiss="Keep it"
      {...dialog}
    />
  );
}
