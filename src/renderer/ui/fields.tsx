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
  unit?: string;
  onChange: (text: string) => void;
}

type Control = HTMLInputElement | HTMLTextAreaElement;

/** Returns a control's attributes, and a function that wraps it with its label and note. */
function useField({ label, hint, error, unit, onChange }: FieldProps) {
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

type TextFieldProps = FieldProps & Omit<ComponentProps<'input'>, 'onChange'>;

export function TextField({ label, hint, error, unit, onChange, ...input }: TextFieldProps) {
  const [attributes, frame] = useField({ label, hint, error, unit, onChange });
  return frame(<input {...attributes} {...input} />);
}

export function TextArea({
  label,
  hint,
  error,
  onChange,
  ...area
}: FieldProps & Omit<ComponentProps<'textarea'>, 'onChange'>) {
  const [attributes, frame] = useField({ label, hint, error, onChange });
  return frame(<textarea {...attributes} {...area} />);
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

/** What is wrong with the name of an agent, session or service, for a field's `error`. */
export function nameError(name: string): string | undefined {
  const fault = identifier.safeParse(name).error?.issues[0]?.message;
  return fault && `A name ${fault}.`;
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
      error={
        readAmount(typed).error ?? (required && !typed.trim() ? 'Type an amount, such as 0.002.' : error)
      }
      onChange={change}
      {...rest}
    />
  );
}
