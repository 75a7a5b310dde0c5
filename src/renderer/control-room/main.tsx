import { mount } from '../ui/mount.tsx';
import '../ui/styles/index.css';
import './control-room.css';
import { RecoveryGate } from './recovery.tsx';
import { Frame } from './frame.tsx';
import { ServerGate } from './server/gate.tsx';

// Pages share classes, so every style sheet loads at the start. The editor's belongs to its shadow root.
import.meta.glob(['./*/*.css', '!./prolog/editor.css'], { eager: true });

mount(
  <ServerGate>
    <RecoveryGate>
      <Frame />
    </RecoveryGate>
  </ServerGate>,
);
