import { hasExactNumber, parseExact } from './json.ts';
import type { AlertPreferences } from './preferences.ts';
import type { Reply } from './reply.ts';
import type { RestoreRequests } from './restore.ts';

export const WINDOW_NAMES = ['control-room', 'vendor-console'] as const;
export type WindowName = (typeof WINDOW_NAMES)[number];

/** A window, and the route to open in it. Without a route, the window stays on its page. */
export interface Place {
  window: WindowName;
  route?: string;
}

export const THEMES = ['system', 'light', 'dark'] as const;
export type Theme = (typeof THEMES)[number];

/** What every window may ask of the main process. */
export interface CommonRequests {
  /** Runs an operation in the window's own role. The input and the reply are `packed`. */
  call: (name: string, input: unknown) => Promise<Reply | string>;
  copyText: (text: string) => Promise<void>;
  /** Asks the user where to save, then runs the operation with that `path`. Null if they cancel. */
  saveAs: (name: string, input: object, suggestedName: string) => Promise<Reply | null>;
  /** Opens an explorer or a faucet in the system's browser, and refuses any other site. */
  openLink: (url: string) => Promise<void>;
}

export interface WindowRequests {
  /** Names the typed work that would be lost with this window, or null for none. */
  setUnsaved: (what: string | null) => Promise<void>;
}

/** How another program starts the CLI. */
export interface CliCommand {
  command: string;
  args: string[];
}

/** The server that this computer operates. */
export interface ServerState {
  url: string;
  /** It is this computer's own system service. */
  isIsolated: boolean;
  status: 'connecting' | 'connected' | 'unreachable' | 'signed-out';
  /** Why it cannot be reached. */
  problem: string | null;
}

export interface SignInRequest {
  url: string;
  passphrase: string;
  /** In PEM, for a server whose certificate the system does not trust. */
  ca?: string;
}

export interface ServerRequests {
  /** Null while this computer uses its own ledger. */
  getServer: () => Promise<ServerState | null>;
  /** Once it succeeds, this computer's own ledger is closed. */
  signIn: (request: SignInRequest) => Promise<Reply>;
  signOut: () => Promise<Reply>;
  /** Goes back to this computer's own ledger. */
  leaveServer: () => Promise<Reply>;
  retryServer: () => Promise<void>;
  /** Asks the user for a file, and gives the certificates in it and nothing else. Null if they cancel. */
  chooseCertificate: () => Promise<Reply<string> | null>;
}

export interface ControlRoomRequests
  extends CommonRequests, ServerRequests, DatabaseRequests, RestoreRequests, IsolationRequests {
  /** Where agents reach the HTTP API. */
  getApiUrl: () => Promise<string>;
  getCliCommand: () => Promise<CliCommand>;
  openVendorConsole: () => Promise<void>;
  /** Like `saveAs`, for a file that the operation reads. Its content never reaches the window. */
  openWith: (name: string, input: object) => Promise<Reply | string | null>;
}

export interface IsolationState {
  /** Why this computer cannot isolate Governor, and what to do instead. */
  obstacle: string | null;
  /** Whether the system has a dialog that asks for an administrator's password. */
  canAskForRoot: boolean;
  /** Isolates Governor from a terminal, or ends that if it is isolated. */
  command: string;
}

export interface IsolationRequests {
  getIsolation: () => Promise<IsolationState>;
  setIsolated: (isIsolated: boolean) => Promise<Reply>;
}

export interface DatabaseRequests {
  /** Where the team's database is, without its credentials. Null while the ledger is on SQLite. */
  getDatabase: () => Promise<{ place: string; isFromEnvironment: boolean } | null>;
  chooseDatabase: (request: DatabaseRequest) => Promise<Reply>;
  leaveDatabase: () => Promise<Reply>;
}

export interface DatabaseRequest {
  url: string;
  /** Migrates this computer's ledger to it. Otherwise it must hold one already. */
  bringLedger: boolean;
}

export interface SettingsRequests {
  /** `startsAtLogin` is null where the system cannot start this Governor. */
  getDesktop: () => Promise<{ alerts: AlertPreferences; startsAtLogin: boolean | null; logFolder: string }>;
  getTheme: () => Promise<Theme>;
  setTheme: (theme: Theme) => Promise<void>;
  setAlerts: (alerts: AlertPreferences) => Promise<void>;
  /** False if the desktop is known not to have shown it. */
  sendTestNotification: () => Promise<boolean>;
  setStartAtLogin: (on: boolean) => Promise<void>;
  openLogFolder: () => Promise<void>;
}

export interface RequestsOf {
  'control-room': ControlRoomRequests & SettingsRequests;
  'vendor-console': CommonRequests;
}

/** The handlers of some requests. Their arguments come from a renderer, so they are unknown until parsed. */
export type HandlersOf<Requests> = {
  [Name in keyof Requests]: Requests[Name] extends (...args: never[]) => Promise<infer Result>
    ? (...args: unknown[]) => Result | Promise<Result>
    : never;
};

/** What a preload gives its page, as `window.governor`. */
export type Bridge<Name extends WindowName = WindowName> = RequestsOf[Name] &
  WindowRequests & {
    /** Calls the listener when this window's data has changed. Returns a function that unsubscribes. */
    onChange: (listener: () => void) => () => void;
  };

/** IPC would make a plain object of an `ExactNumber`, so an input or a reply that has one crosses as JSON text. */
export const packed = <Value>(value: Value) => (hasExactNumber(value) ? JSON.stringify(value) : value);

export const unpacked = (sent: unknown) => (typeof sent === 'string' ? parseExact(sent) : sent);

export function channel(windowName: WindowName, message: string): string {
  return `${windowName}:${message}`;
}
