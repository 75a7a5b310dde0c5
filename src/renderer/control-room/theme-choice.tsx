import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import type { Theme } from '../../shared/bridge.ts';
import { Choice } from '../ui/choice.tsx';
import { controlRoom } from './bridge.ts';

const NAMES: Record<Theme, string> = { system: 'Auto', light: 'Light', dark: 'Dark' };

export function ThemeChoice() {
  const saved = useQuery({ queryKey: ['theme'], queryFn: () => controlRoom.getTheme(), staleTime: 'static' });
  const [chosen, setChosen] = useState<Theme>();
  const choose = (theme: Theme) => {
    setChosen(theme);
    void controlRoom.setTheme(theme);
  };
  return <Choice label="Theme" options={NAMES} value={chosen ?? saved.data ?? 'system'} onChange={choose} />;
}
