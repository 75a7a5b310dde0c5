import { useId } from 'react';
import type { ChoiceProps } from './choice.tsx';

interface SelectProps<Value extends string> extends ChoiceProps<Value> {
  /** Puts the label beside it, for the head of a card or a page. */
  inline?: boolean;
}

/** One of more options than a `Choice` has room for. */
export function Select<Value extends string>({
  label,
  options,
  nameOf = String,
  value,
  onChange,
  inline,
}: SelectProps<Value>) {
  const id = useId();
  return (
    <div className={inline ? 'field inline' : 'field'}>
      <label htmlFor={id}>{label}</label>
      <div className="field-box">
        <select
          id={id}
          value={value}
          onChange={(event) => onChange(options[event.target.selectedIndex] ?? value)}
        >
          {options.map((option) => (
            <option key={option} value={option}>
              {nameOf(option)}
            </option>
          ))}
        </select>
      </div>
    </div>
  );
}
