import { useState } from 'react';
import { Button } from './button.tsx';
import { TextField } from './fields.tsx';

const HOUR_MS = 3_600_000;
const SPANS = { '12 hours': 12 * HOUR_MS, '7 days': 7 * 24 * HOUR_MS, '30 days': 30 * 24 * HOUR_MS };

/** Formats a time for a datetime-local field: in the user's zone, to the minute. */
function localTime(instant: string | number): string {
  const date = new Date(instant);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

interface ExpiryFieldProps {
  initial?: string | null;
  onChange: (at: string | null) => void;
}

export function ExpiryField({ initial, onChange }: ExpiryFieldProps) {
  const [typed, setTyped] = useState(initial ? localTime(initial) : '');
  function change(text: string): void {
    setTyped(text);
    onChange(new Date(text).toJSON());
  }
  return (
    <div className="expiry">
      <TextField
        type="datetime-local"
        label="Expires"
        hint="Leave it empty for never."
        max="9999-12-30T23:59"
        value={typed}
        onChange={change}
      />
      <div className="row">
        {Object.entries(SPANS).map(([span, ms]) => (
          <Button key={span} small onClick={() => change(localTime(Date.now() + ms))}>
            In {span}
          </Button>
        ))}
      </div>
    </div>
  );
}
