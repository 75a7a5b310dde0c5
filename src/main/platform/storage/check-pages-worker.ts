// Reads every page of a database. SQLite does that in one call, which would hold up the main thread for seconds.
import { parentPort, workerData } from 'node:worker_threads';
import Sqlite from 'better-sqlite3';
import { connect } from './connect.ts';

/** SQLite's finding, which is "ok" for a sound file, or its failure. */
export type PageCheck = { finding: string } | { message: string; code: string };

function check(path: string): PageCheck {
  let database: Sqlite.Database | undefined;
  try {
    database = connect(path, { readonly: true });
    return { finding: String(database.pragma('quick_check(1)', { simple: true })) };
  } catch (error) {
    if (!(error instanceof Sqlite.SqliteError)) throw error;
    return { message: error.message, code: error.code };
  } finally {
    database?.close();
  }
}

parentPort?.postMessage(check(String(workerData)));
