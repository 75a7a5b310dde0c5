import { Brand } from '../ui/brand.tsx';
import { Button } from '../ui/button.tsx';
import { controlRoom } from './bridge.ts';
import { InboxCount } from './inbox/needs.tsx';
import { type Place, PLACES } from './places.ts';
import { ThemeChoice } from './theme-choice.tsx';

export function Sidebar({ current }: { current: Place }) {
  return (
    <header className="sidebar">
      <Brand name="Governor" />
      <nav aria-label="Places">
        {PLACES.map(({ title, pages: [{ path }] }) => (
          <a key={path} href={`#${path}`} aria-current={title === current.title ? 'page' : undefined}>
            {title} {path === 'inbox' && <InboxCount />}
          </a>
        ))}
      </nav>
      <Button small onClick={() => void controlRoom.openVendorConsole()}>
        Vendor console
      </Button>
      <ThemeChoice />
    </header>
  );
}

export function Tabs({ place, current }: { place: Place; current: string }) {
  if (place.pages.length === 1) return null;
  return (
    <nav className="tabs" aria-label={place.title}>
      {place.pages.map(({ path, title }) => (
        <a key={path} href={`#${path}`} aria-current={path === current ? 'page' : undefined}>
          {title}
        </a>
      ))}
    </nav>
  );
}
