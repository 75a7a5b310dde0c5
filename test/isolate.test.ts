import { writeFileSync } from 'node:fs';
import { Keypair } from '@solana/web3.js';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Machine, OPERATOR, startMachine, whyNoMachine } from './support/systemd-machine.ts';

const PASSPHRASE = 'correct horse battery';
const DATA = '/var/lib/governor';

// Each test goes on from the one before.
describe.skipIf(whyNoMachine())('an isolated install, under a real systemd', () => {
  const key = Keypair.generate();
  let machine: Machine;
  let seller: string;
  const tokens: Record<string, string> = {};

  const printed = ({ code, stdout, stderr }) => (expect(code, stdout + stderr).toBe(0), stdout);
  const sudo = async (script: string) => printed(await machine.sudo(script, `${PASSPHRASE}\n`));
  const read = async (words: string) =>
    JSON.parse(printed(await machine.operator(`governor --json ${words}`)));
  const withPassphrase = async (words: string) =>
    JSON.parse(
      printed(await machine.operator(`governor --json --passphrase-stdin ${words}`, `${PASSPHRASE}\n`)),
    );
  async function buy(agent: string, text: string) {
    const { stdout } = await machine.operator(
      `curl -s -o /dev/null -w '%{http_code}' -H 'Authorization: Bearer ${tokens[agent]}' \
        --json '{"text": "${text}"}' http://127.0.0.1:8787/pay/${seller}`,
    );
    return Number(stdout);
  }

  beforeAll(async () => void (machine = await startMachine()));
  afterAll(() => machine.stop());

  test('it is refused without a passphrase, without root, and while Governor runs', async () => {
    await read('agent add early');
    expect((await machine.sudo('governor isolate')).stderr).toContain('Set a passphrase first');
    await withPassphrase('passphrase set');
    expect((await machine.operator('governor isolate')).stderr).toContain('This takes root');

    await machine.operator(`governor serve >serve.log 2>&1 &
      until grep -q 8787 serve.log; do sleep 0.1; done`);
    expect((await machine.sudo('governor isolate')).stderr).toContain('Quit it');
    await machine.operator(
      "pkill -f 'governor.js [s]erve'; while pgrep -f 'governor.js [s]erve'; do sleep 0.1; done",
    );
  });

  test('one command moves the data to a hardened service, through which an agent pays', async () => {
    expect(await sudo('governor --passphrase-stdin isolate --unlock-at-start')).toContain('is isolated');
    expect(await sudo('systemd-analyze verify /etc/systemd/system/governor* 2>&1')).toBe('');
    await sudo('systemd-analyze security --threshold=15 governor.service');
    expect(await sudo(`ls ${OPERATOR.dataDir}`)).not.toMatch(/sqlite|vault|wallets/);

    const devnet = JSON.parse(
      await sudo(`/opt/node /opt/project/test/support/lone-devnet.ts ${key.publicKey.toBase58()} >/run/devnet 2>/dev/null &
        until [ -s /run/devnet ]; do sleep 0.1; done; cat /run/devnet`),
    );
    seller = devnet.seller;
    writeFileSync(machine.path('/run/key.json'), JSON.stringify([...key.secretKey]));
    await withPassphrase(`network enable devnet --rpc-url ${devnet.node}`);
    await withPassphrase('wallet import devnet /run/key.json');
    await withPassphrase(`permit add devnet seller ${seller} --max-amount "0.01 USDC"`);
    for (const name of ['buyer', 'rogue'])
      tokens[name] = (await withPassphrase(`agent add ${name} --networks devnet`)).token;
    expect(await buy('buyer', 'First.')).toBe(200);
  }, 120_000);

  test("without the passphrase, the operator's user reads no key, edits nothing and undoes no revocation", async () => {
    await withPassphrase('backup before');
    await read('agent revoke rogue');
    const core = (await sudo('systemctl show --property=MainPID --value governor')).trim();

    for (const script of [
      `cat ${DATA}/vault.json`,
      'cat /etc/governor/unlock.key',
      `cat /proc/${core}/environ`,
      `cp /dev/null ${DATA}/ledger.sqlite3`,
      `mv ${DATA} stolen`,
      'cp /dev/null /usr/local/lib/governor/app/bin/governor.js',
      'cp /dev/null /etc/governor/isolation.json',
      'cp /dev/null /etc/systemd/system/governor.service',
      'rm /run/governor/operator.sock',
    ])
      expect((await machine.operator(script)).stderr, script).toContain('Permission denied');
    expect((await machine.operator(`kill ${core}`)).stderr).toContain('not permitted');

    for (const [words, code] of [
      ['wallet export devnet key.json', 'PASSPHRASE_REQUIRED'],
      ['backup copy', 'PASSPHRASE_REQUIRED'],
      ['restore before --confirm', 'PASSPHRASE_REQUIRED'],
      ['agent add another --networks devnet', 'PASSPHRASE_REQUIRED'],
      ['isolate --undo', 'This takes root'],
      ['serve', 'isolated service'],
    ])
      expect((await machine.operator(`governor ${words}`)).stderr, words).toContain(code);

    // The service opens no path that a caller names.
    const { stdout } = await machine.operator(
      `curl -s --unix-socket /run/governor/operator.sock -H 'Authorization: Bearer operator' \
        --json '{"path": "${DATA}/ledger.sqlite3"}' http://localhost/v1/export_expenses`,
    );
    expect(JSON.parse(stdout)).toMatchObject({ code: 'FORBIDDEN' });
    expect(await buy('rogue', 'Again.')).toBe(401);
  }, 120_000);

  test("the gateway's programs run as the operator, and cannot read the keys", async () => {
    const program = `id -un >ran-as; cat ${DATA}/vault.json 2>read; exec /opt/node /opt/project/test/support/echo-mcp-server.ts`;
    expect(await withPassphrase(`gateway add echo -- sh -c '${program}'`)).toMatchObject({ name: 'echo' });
    expect(printed(await machine.operator('cat ran-as read'))).toMatch(/^operator\n.*Permission denied/);
  });

  test('with the passphrase, the operator exports the key and restores a backup, which keeps the revocation', async () => {
    await withPassphrase('wallet export devnet key.json');
    expect(JSON.parse(printed(await machine.operator('cat key.json')))).toEqual([...key.secretKey]);
    await withPassphrase('restore before --confirm');
    await withPassphrase('unfreeze');
    expect(await read('agent show rogue')).toMatchObject({ revoked_at: expect.any(String) });
  }, 120_000);

  test('running it again keeps the data, and the service pays after its restart', async () => {
    await sudo('governor isolate');
    await withPassphrase('agent confirm buyer');
    expect(await buy('buyer', 'Second.')).toBe(200);
  }, 120_000);

  test('--undo gives the operator everything back', async () => {
    expect(await sudo('governor isolate --undo')).toContain('The data is back');
    expect(await sudo('ls /etc/systemd/system /etc/governor /var/lib /usr/local/lib')).not.toMatch(
      /^(governor|unlock|isolation)/m,
    );
    expect(await read('audit verify')).toMatchObject({ entries: expect.any(Number) });
    expect(await read('agent show buyer')).toMatchObject({ spending: [{ purchases: 2 }] });
    await withPassphrase('wallet export devnet again.json');
    printed(await machine.operator('cmp key.json again.json'));
  }, 120_000);
});
