import { useEffect, useState } from 'react';
import { bridge } from '../client/bridge.ts';
import { Button } from './button.tsx';

const CONFIRMATION_MS = 1500;

/** `what` completes "Copy …" for screen readers. */
export function CopyButton({ text, what }: { text: string; what: string }) {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    const timer = copied ? setTimeout(() => setCopied(false), CONFIRMATION_MS) : undefined;
    return () => clearTimeout(timer);
  }, [copied]);

  return (
    <Button
      small
      about={what}
      aria-live="polite"
      onClick={() => void bridge.copyText(text).then(() => setCopied(true))}
    >
      {copied ? 'Copied' : 'Copy'}
    </Button>
  );
}

/** An address, token or command, in full, with a copy button. */
export function Copyable({ text, what }: { text: string; what: string }) {
  return (
    <div className="copyable">
      <code>{text}</code>
      <CopyButton text={text} what={what} />
    </div>
  );
}
