// Opens a data directory or restores a backup, and is killed just before the Nth statement that an upgrade runs.
/* oxlint-disable typescript/unbound-method -- each is called with its own `this` */
import Sqlite from 'better-sqlite3';
import pg from 'pg';
import { openGovernor } from '../../src/main/governor.ts';
import { restoreBackup } from '../../src/main/features/backup/restore/restore.ts';
import { readSettings } from '../../src/main/platform/settings/settings.ts';

const [dataDir = '', fatalStep, backup, passphrase = ''] = process.argv.slice(2);
let stepsLeft = Number(fatalStep);
let isUpgrading = false;

function before(statement: string): void {
  if (/DROP TABLE/.test(statement)) isUpgrading = true;
  if (isUpgrading && --stepsLeft === 0) process.kill(process.pid, 'SIGKILL');
}

const { exec, pragma } = Sqlite.prototype;
Sqlite.prototype.exec = function (statement) {
  // A file is also made from nothing in memory, which a kill cannot harm.
  if (!this.name.endsWith('ledger.sqlite3')) return exec.call(this, statement);
  before(statement);
  exec.call(this, statement);
  before(statement);
  if (statement === 'COMMIT') isUpgrading = false;
  return this;
};
Sqlite.prototype.pragma = function (statement, options) {
  if (this.name.endsWith('ledger.sqlite3')) before(statement);
  return pragma.call(this, statement, options);
};
const { query } = pg.Client.prototype;
pg.Client.prototype.query = function (statement, ...rest) {
  const text = statement.text ?? statement;
  before(text);
  if (text === 'COMMIT') isUpgrading = false;
  return query.call(this, statement, ...rest);
};

if (backup) await restoreBackup(dataDir, backup, { passphrases: [passphrase] });
else await (await openGovernor(readSettings({ dataDir, port: 0 }), { isDaemon: false })).close();
