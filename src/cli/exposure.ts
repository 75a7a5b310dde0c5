// The flags of a command that serves other machines. Their variables come from the shell only: a stray `.env` opens no port.
import { type Command, Option } from 'commander';
import { checkExposure, type Exposure, ON_LOOPBACK, readTls } from '../main/platform/http/exposure.ts';
import { badSetting } from '../shared/errors.ts';

export interface ExposureFlags {
  host?: string;
  publicUrl?: string;
  tlsCert?: string;
  tlsKey?: string;
  behindProxy?: boolean;
}

export function addExposureOptions(command: Command): Command {
  const options = [
    ['--host <address>', 'listen here and not on loopback; it needs TLS or --behind-proxy', 'GOVERNOR_HOST'],
    ['--public-url <url>', 'the https address that clients use', 'GOVERNOR_PUBLIC_URL'],
    ['--tls-cert <file>', 'the certificate and its chain, in PEM', 'GOVERNOR_TLS_CERT_FILE'],
    ['--tls-key <file>', "the certificate's key, in PEM", 'GOVERNOR_TLS_KEY_FILE'],
  ] as const;
  for (const [flag, help, variable] of options) command.addOption(new Option(flag, help).env(variable));
  return command.option('--behind-proxy', 'only a proxy that ends TLS can reach the port');
}

/** Undefined when no flag asks for more than loopback. */
export function exposureOf(flags: ExposureFlags): Exposure | undefined {
  const { host, publicUrl, tlsCert, tlsKey, behindProxy } = flags;
  if (!host && !publicUrl && !tlsCert && !tlsKey && !behindProxy) return undefined;
  if (!tlsCert !== !tlsKey) throw badSetting('Give both --tls-cert and --tls-key, or neither.');
  const tls = tlsCert && tlsKey ? readTls(tlsCert, tlsKey) : undefined;
  const exposure = { host: host || ON_LOOPBACK.host, publicUrl: publicUrl || undefined, tls, behindProxy };
  checkExposure(exposure);
  return exposure;
}
