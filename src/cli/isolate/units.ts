// The systemd units of an isolated install.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ISOLATED } from '../../main/platform/storage/isolation.ts';
import { COMMAND } from './program-copy.ts';
import { failed, run, writeSystemFile } from './system.ts';

const FOLDER = '/etc/systemd/system';
const CORE = 'governor.service';

/** systemd makes the socket in a folder of root's. It stops with the core, so that a caller cannot start that again. */
const socket = (description: string, path: string, user: string | number) => `[Unit]
Description=${description}
PartOf=${CORE}

[Socket]
ListenStream=${path}
SocketUser=${user}
SocketGroup=root
SocketMode=0600
DirectoryMode=0755
RemoveOnStop=yes
`;

const core = `[Unit]
Description=Governor, the gate between AI agents and money
Requires=governor.socket
Wants=governor-programs.socket
After=network.target governor.socket governor-programs.socket
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart=${COMMAND} isolate --run core
User=${ISOLATED.user}
Restart=always
RestartSec=2
# Payments under way finish first, and a seller may take minutes.
KillMode=mixed
TimeoutStopSec=5min
EnvironmentFile=-${ISOLATED.environmentFile}
# A key that is imported or exported passes through TMPDIR, so that is in memory.
Environment=TMPDIR=/run/governor-core SQLITE_TMPDIR=/var/tmp XDG_CACHE_HOME=/var/tmp
RuntimeDirectory=governor-core
RuntimeDirectoryMode=0700
ReadWritePaths=${ISOLATED.dataDir}
UMask=0077
LimitCORE=0

CapabilityBoundingSet=
NoNewPrivileges=yes
ProtectSystem=strict
ProtectHome=yes
PrivateTmp=yes
PrivateDevices=yes
PrivateIPC=yes
ProtectProc=invisible
ProtectClock=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectControlGroups=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
RemoveIPC=yes
# MemoryDenyWriteExecute is left out, because V8 compiles as it runs.
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallFilter=~@privileged
SystemCallErrorNumber=EPERM

[Install]
WantedBy=multi-user.target
`;

/** These are the operator's own programs, so they have that user's rights and the PATH of its profile. */
const programs = (operatorUid: number) => `[Unit]
Description=The programs of Governor's MCP gateway
PartOf=${CORE}
StartLimitIntervalSec=0

[Service]
ExecStart=/bin/sh -lc 'exec ${COMMAND} isolate --run programs'
User=${operatorUid}
`;

const unitsFor = (operatorUid: number) => ({
  [CORE]: core,
  'governor.socket': socket("Governor's socket for its operator", ISOLATED.operatorSocket, operatorUid),
  'governor-programs.service': programs(operatorUid),
  'governor-programs.socket': socket(
    "Governor's socket for programs",
    ISOLATED.programsSocket,
    ISOLATED.user,
  ),
});

const NAMES = Object.keys(unitsFor(0));
const HEADING = '# Written by `governor isolate`. Make changes with `systemctl edit`.\n';

const isOurs = (name: string) =>
  existsSync(join(FOLDER, name)) && readFileSync(join(FOLDER, name), 'utf8').startsWith(HEADING);

/** Someone may have written a unit of the same name for `governor serve`. */
export function assertUnitsAreFree(): void {
  const taken = NAMES.find((name) => existsSync(join(FOLDER, name)) && !isOurs(name));
  if (taken) throw failed(`${join(FOLDER, taken)} is another service's. Remove or rename it first.`);
}

export function startService(operatorUid: number): void {
  for (const [name, text] of Object.entries(unitsFor(operatorUid)))
    writeSystemFile(join(FOLDER, name), HEADING + text);
  run('systemctl', ['daemon-reload']);
  run('systemctl', ['enable', '--now', CORE]);
}

/** Ends once payments under way have finished. */
export function stopService(): void {
  const installed = NAMES.filter(isOurs);
  if (installed.length > 0) run('systemctl', ['stop', ...installed]);
}

export function removeService(): void {
  stopService();
  if (isOurs(CORE)) run('systemctl', ['disable', CORE]);
  for (const name of NAMES.filter(isOurs)) rmSync(join(FOLDER, name));
  run('systemctl', ['daemon-reload']);
}
