import type { ReactNode } from 'react';
import { bridge } from '../client/bridge.ts';
import { Button } from './button.tsx';

/** Opens in the system's browser. The site must be listed in main/shells/desktop/links.ts. */
export function OutsideLink({ url, children }: { url: string; children: ReactNode }) {
  return (
    <Button look="link" title={url} onClick={() => void bridge.openLink(url)}>
      {children} <span aria-hidden>↗</span>
      <span className="visually-hidden">(opens in your browser)</span>
    </Button>
  );
}
