/** As the Desktop Entry Specification has it: quoted for the command line, then escaped as a value. */
function argument(text: string): string {
  return `"${text.replace(/["`$\\]/g, '\\$&')}"`
    .replaceAll('\\', '\\\\')
    .replaceAll('\n', '\\n')
    .replaceAll('\r', '\\r')
    .replaceAll('%', '%%');
}

export function autostartEntry(command: string[]): string {
  return [
    '[Desktop Entry]',
    'Type=Application',
    'Name=Governor',
    'Comment=Keeps agents within their budgets',
    'Icon=governor',
    `Exec=${command.map(argument).join(' ')}`,
    '',
  ].join('\n');
}

/** A desktop's own settings turn an entry off by adding a line to it. */
export const isTurnedOff = (entry: string) =>
  /^(Hidden\s*=\s*true|X-GNOME-Autostart-enabled\s*=\s*false)\s*$/m.test(entry);
