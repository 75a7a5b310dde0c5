import type { Command } from 'commander';
import {
  placeOf,
  readRemoteConfig,
  removeRemoteConfig,
  writeRemoteConfig,
} from '../../main/shells/remote/config.ts';
import { findOwner } from '../../main/shells/server/owner-file.ts';
import { badSetting } from '../../shared/errors.ts';
import { ok } from '../../shared/reply.ts';
import type { Invocation } from '../invocation.ts';

const importSignIn = () => import('../../main/shells/remote/sign-in.ts');

export function addRemoteCommands(program: Command, invocation: Invocation): void {
  const remote = program.command('remote').summary('Operate a `governor serve` on another machine');
  const dataDir = () => invocation.settings().dataDir;
  const say = (data: object, line: string) => invocation.reportLines(ok(data), () => [line]);

  function currentConfig() {
    const remoteConfig = readRemoteConfig(dataDir());
    if (remoteConfig) return remoteConfig;
    throw badSetting('This machine operates no server. Use: governor remote connect URL');
  }

  remote
    .command('connect')
    .description(
      "Signs in with the server's passphrase. From then on, commands and the app act on that server",
    )
    .argument('[url]', 'the same server as before, if left out')
    .option('--ca <file>', 'trust this certificate for it, in PEM')
    .action(async (url: string | undefined, flags: { ca?: string }) => {
      if (findOwner(dataDir())) {
        throw badSetting(
          "Governor is running on this machine's own ledger. Connect on its Settings page, or stop it first.",
        );
      }
      const { readCertificate, signIn } = await importSignIn();
      const server = { url: url ?? currentConfig().url, ca: flags.ca && (await readCertificate(flags.ca)) };
      const reply = await signIn(server, readRemoteConfig(dataDir()), () =>
        invocation.prompter.ask('Passphrase', server.url),
      );
      if (!reply.ok) {
        const hint = /is not trusted/.test(reply.message)
          ? ' To trust it, give its certificate with --ca.'
          : '';
        return invocation.report({ ...reply, message: reply.message + hint });
      }
      writeRemoteConfig(dataDir(), reply.data);
      say({ url: reply.data.url }, `Signed in. Commands now act on ${reply.data.url}.`);
    });

  remote
    .command('status')
    .description('Says which server this machine operates, and checks the sign-in')
    .action(async () => {
      const remoteConfig = readRemoteConfig(dataDir());
      if (!remoteConfig) return say({ url: null }, 'This machine uses its own ledger.');
      const reply = await invocation.call('get_custody', {});
      if (reply.ok) say({ url: remoteConfig.url }, `Signed in to ${placeOf(remoteConfig)}.`);
      else invocation.report(reply);
    });

  remote
    .command('sign-out')
    .description('Ends the sign-in. Commands are refused until the next')
    .action(async () => {
      const remoteConfig = currentConfig();
      const reply = await (await importSignIn()).signOut(remoteConfig);
      invocation.reportLines(reply, () => [`Signed out of ${remoteConfig.url}.`]);
    });

  remote
    .command('disconnect')
    .description("Ends the sign-in, and goes back to this machine's own ledger")
    .action(async () => {
      const { ok: signed_out } = await (await importSignIn()).signOut(currentConfig());
      removeRemoteConfig(dataDir());
      const ifUnanswered = signed_out
        ? ''
        : ' The server did not answer, so the sign-in is only forgotten here.';
      say({ signed_out }, `Commands now act on this machine's own ledger.${ifUnanswered}`);
    });
}
