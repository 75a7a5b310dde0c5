// What the Settings page may ask about this desktop. None of it reaches the core.
import { nativeTheme } from 'electron';
import { z } from 'zod';
import type { HandlersOf, SettingsRequests } from '../../../shared/bridge.ts';
import type { Actions } from './actions.ts';
import type { Background } from './background.ts';
import type { LoginItem } from './login.ts';

export function settingsRequests(
  background: Background,
  actions: Actions,
  login: LoginItem | null,
  setTheme: (chosen: unknown) => void,
): HandlersOf<SettingsRequests> {
  return {
    getDesktop: () => ({
      alerts: background.preferences(),
      startsAtLogin: login?.isOn() ?? null,
      logFolder: actions.logFolder,
    }),
    getTheme: () => nativeTheme.themeSource,
    setTheme,
    setAlerts: background.setPreferences,
    sendTestNotification: background.sendTest,
    setStartAtLogin: (on) => login?.set(z.boolean().parse(on)),
    openLogFolder: actions.openLogFolder,
  };
}
