import { useId } from 'react';

export interface ChoiceProps<Value extends string> {
  /** A `Choice` gives it only to screen readers, so its options must explain themselves. */
  label: string;
  /** The values, or each value with its name. */
  options: readonly Value[] | Record<Value, string>;
  /** Names the values of a list. */
  nameOf?: (option: Value) => string;
  value: Value;
  onChange: (value: Value) => void;
}

function namedOptions<Value extends string>({ options, nameOf = String }: ChoiceProps<Value>) {
  const entries = Array.isArray(options)
    ? options.map((option: Value) => [option, nameOf(option)])
    : Object.entries(options);
  return entries as [option: Value, name: string][];
}

/** One of a few options, side by side. They are radio buttons, so the arrow keys work. */
export function Choice<Value extends string>(props: ChoiceProps<Value>) {
  const { label, value, onChange } = props;
  const group = useId();
  return (
    <div className="choice" role="radiogroup" aria-label={label}>
      {namedOptions(props).map(([option, name]) => (
        <label key={option}>
          <input type="radio" name={group} checked={option === value} onChange={() => onChange(option)} />
          {name}
        </label>
      ))}
    </div>
  );
}

/** One of more options than a `Choice` has room for. `inline` puts the label beside it, for the head of a card. */
export function Select<Value extends string>(props: ChoiceProps<Value> & { inline?: boolean }) {
  const { label, value, onChange, inline } = props;
  const id = useId();
  return (
    <div className={inline ? 'field inline' : 'field'}>
      <label htmlFor={id}>{label}</label>
      <div className="field-box">
        <select id={id} value={value} onChange={(event) => onChange(event.target.value as Value)}>
          {namedOptions(props).map(([option, name]) => (
            <option key={option} value={option}>
              {name}
            </option>
          ))}
        </select>
      </div>
    </div>
  );
}
