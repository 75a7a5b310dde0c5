import {
  type ComponentProps,
  type FocusEvent,
  type ReactNode,
  type SyntheticEvent,
  useId,
  useState,
} from 'react';
import { formatUsdc, parseUsdc } from '../../shared/amount.ts';
import { messageOf } from '../../shared/errors.ts';
import { identifier } from '../../shared/fields.ts';

interface FieldProps {
  label: string;
  hint?: ReactNode;
  /** Shown once the user leaves the field or submits. While it is set, the form does not submit. */
  error?: string | null;
  /** The error while it is empty. Without this, it may be left empty. */
  ifEmpty?: string;
  unit?: string;
  value?: string;
  onChange: (text: string) => void;
}

type Control = HTMLInputElement | HTMLTextAreaElement;

/** Returns a control's attributes, and a function that wraps it with its label and note. */
function useField<Props extends FieldProps>(props: Props) {
  const { label, hint, error: given, ifEmpty, unit, onChange, ...own } = props;
  const error = ifEmpty && !own.value?.trim() ? ifEmpty : given;
  const id = useId();
  const [touched, setTouched] = useState(false);
  const shownError = touched ? error : null;
  const attributes = {
    id,
    ref: (element: Control | null) => element?.setCustomValidity(error ?? ''),
    autoComplete: 'off',
    'aria-invalid': Boolean(shownError),
    'aria-describedby': `${id}-note`,
    onChange: (event: SyntheticEvent<Control>) => onChange(event.currentTarget.value),
    onBlur(event: FocusEvent<Control>) {
      // If the user is clicking a button, a new message would move that button from under the pointer.
      if (event.currentTarget.value !== '' && !(event.relatedTarget instanceof HTMLButtonElement))
        setTouched(true);
    },
    onInvalid(event: SyntheticEvent<Control>) {
      if (!error) return;
      // The message goes under the field, in place of the browser's bubble.
      event.preventDefault();
      event.currentTarget.closest('details')?.setAttribute('open', '');
      event.currentTarget.form?.querySelector<Control>(':is(input, textarea):invalid')?.focus();
      setTouched(true);
    },
    ...own,
  };
  const frame = (control: ReactNode) => (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <div className="field-box">
        {control}
        {unit && <span className="muted">{unit}</span>}
      </div>
      <p id={`${id}-note`} className={shownError ? 'field-error' : 'muted'} aria-live="polite">
        {shownError || hint}
      </p>
    </div>
  );
  return [attributes, frame] as const;
}

type TextFieldProps = FieldProps & Omit<ComponentProps<'input'>, keyof FieldProps>;

export function TextField(props: TextFieldProps) {
  const [attributes, frame] = useField(props);
  return frame(<input {...attributes} />);
}

export function TextArea(props: FieldProps & Omit<ComponentProps<'textarea'>, keyof FieldProps>) {
  const [attributes, frame] = useField(props);
  return frame(<textarea {...attributes} />);
}

interface CheckboxProps {
  checked: boolean;
  onChange: (checked: boolean) => void;
  children: ReactNode;
}

export function Checkbox({ checked, onChange, children }: CheckboxProps) {
  return (
    <label className="checkbox">
      <input type="checkbox" checked={checked} onChange={(event) => onChange(event.target.checked)} />
      {children}
    </label>
  );
}

interface CheckboxesProps<Value> {
  options: readonly Value[];
  nameOf?: (option: Value) => ReactNode;
  value: Value[];
  onChange: (ticked: Value[]) => void;
}

/** Any number of options. A ticked value that is not among the options stays ticked. */
export function Checkboxes<Value extends string>({
  options,
  nameOf,
  value,
  onChange,
}: CheckboxesProps<Value>) {
  const toggle = (option: Value, on: boolean) =>
    [...new Set([...options, ...value])].filter((one) => (one === option ? on : value.includes(one)));
  return options.map((option) => (
    <Checkbox key={option} checked={value.includes(option)} onChange={(on) => onChange(toggle(option, on))}>
      {nameOf?.(option) ?? option}
    </Checkbox>
  ));
}

/** The texts of a form's fields. `bind(name)` returns the props that tie a field to its text. */
export function useTexts<Name extends string>(initial: Record<Name, string>) {
  const [texts, setTexts] = useState(initial);
  const bind = (name: Name) => ({
    value: texts[name],
    onChange: (text: string) => setTexts({ ...texts, [name]: text }),
  });
  return [texts, bind] as const;
}

/** The name of an agent, a guard or the like. Left empty, its placeholder is taken as the name. */
export function NameField({ isTaken, ...field }: Omit<TextFieldProps, 'label'> & { isTaken?: boolean }) {
  const name = field.value?.trim() || (field.placeholder ?? '');
  const fault = identifier.safeParse(name).error?.issues[0]?.message;
  const error = isTaken ? 'That name is taken. Choose another.' : fault && `A name ${fault}.`;
  return <TextField label="Name" error={error} {...field} />;
}

/** Undefined for a field that was left empty. */
export function wholeOf(typed: string): number | undefined {
  return typed.trim() === '' ? undefined : Number(typed);
}

type WholeFieldProps = TextFieldProps & { least?: number; optional?: boolean };

/** A whole number. Read what was typed with `wholeOf`. */
export function WholeField({ least = 1, optional, ...field }: WholeFieldProps) {
  const typed = field.value?.trim() ?? '';
  const isValid = typed === '' ? optional : /^\d+$/.test(typed) && Number(typed) >= least;
  const error = isValid ? null : `Type a whole number, ${least} or more.`;
  return <TextField inputMode="numeric" error={error} {...field} />;
}

interface UsdcFieldProps extends Pick<
  TextFieldProps,
  'label' | 'hint' | 'placeholder' | 'required' | 'error'
> {
  /** Atomic USDC. */
  initial?: string | null;
  /** Returns atomic USDC, or null when the field is empty or not yet an amount. */
  onChange: (atomic: string | null) => void;
}

export function readAmount(typed: string, parse = parseUsdc): { atomic: string | null; error?: string } {
  try {
    return { atomic: typed.trim() === '' ? null : parse(typed).toString() };
  } catch (error) {
    return { atomic: null, error: messageOf(error) };
  }
}

export function UsdcField({ initial, required, error, onChange, ...rest }: UsdcFieldProps) {
  const [typed, setTyped] = useState(initial ? formatUsdc(initial) : '');
  const change = (text: string) => {
    setTyped(text);
    onChange(readAmount(text).atomic);
  };
  return (
    <TextField
      inputMode="decimal"
      unit="USDC"
      value={typed}
      aria-required={required}
      ifEmpty={required ? 'Type an amount, such as 0.002.' : undefined}
      error={readAmount(typed).error ?? error}
      onChange={change}
      {...rest}
    />
  );
}
