import Sqlite from 'better-sqlite3';

/**
 * SQLite's own default. The library raises it to 16 MB, which each connection fills as its file grows, with pages
 * that the system has cached already.
 */
const CACHE_KILOBYTES = 2000;

export function connect(path: string, options: Sqlite.Options = {}, cacheKilobytes = CACHE_KILOBYTES) {
  const database = new Sqlite(path, options);
  try {
    database.pragma(`cache_size = -${cacheKilobytes}`);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}
