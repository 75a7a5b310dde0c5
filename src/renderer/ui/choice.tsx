import { useId } from 'react';

export interface ChoiceProps<Value extends string> {
  /** A `Choice` gives it only to screen readers, so its options must explain themselves. */
  label: string;
  options: readonly Value[];
  nameOf?: (option: Value) => string;
  value: Value;
  onChange: (value: Value) => void;
}

/** One of a few options, side by side. They are radio buttons, so the arrow keys work. */
export function Choice<Value extends string>({
  label,
  options,
  nameOf = String,
  value,
  onChange,
}: ChoiceProps<Value>) {
  const group = useId();
  return (
    <div className="choice" role="radiogroup" aria-label={label}>
      {options.map((option) => (
        <label key={option}>
          <input type="radio" name={group} checked={option === value} onChange={() => onChange(option)} />
          {nameOf(option)}
        </label>
      ))}
    </div>
  );
}
