// Time zones, by the names that people write.
import { knownZone, wallClockAt } from '../../../../../shared/time-zones.ts';
import { invalidSchedule } from './timing.ts';

const REGIONS = new Map([
  ['et', 'America/New_York'],
  ['eastern', 'America/New_York'],
  ['pt', 'America/Los_Angeles'],
  ['pacific', 'America/Los_Angeles'],
  ['mountain', 'America/Denver'],
]);

/**
 * Abbreviations are refused. Some name several zones, and the rest name a seasonal offset that people type all year.
 */
const ABBREVIATION = /^([a-z]{1,2}[sd]t|[cew]es?t|[cm]t|msk|hkt|sgt|central)$/;
const ORDINARY_WORDS = ['last', 'past', 'east', 'west', 'just', 'test', 'post', 'list', 'cost', 'most'];

// It is slow to make.
let allZones: string[] | undefined;

export const systemZone = () => new Intl.DateTimeFormat().resolvedOptions().timeZone;

/** The zone that these words name, or null if they do not look like one. Throws if they are unclear. */
export function zoneNamed(words: string): string | null {
  const name = words.toLowerCase();
  if (/^(utc|gmt|z|zulu)$/.test(name)) return 'UTC';
  if (ABBREVIATION.test(name) && !ORDINARY_WORDS.includes(name)) {
    throw invalidSchedule(
      `"${name.toUpperCase()}" is ambiguous: such a short name can mean several time zones, with or without daylight saving. ` +
        'Name a place, such as America/Chicago, or an offset, such as UTC-6.',
    );
  }
  const [, sign, hours = '', minutes = '00'] = /^(?:utc|gmt) ?([+-])(\d\d?)(?::?(\d\d))?$/.exec(name) ?? [];
  if (sign || /^[a-z]{2,}\/[a-z_]{2,}[\w/+-]*$/.test(name)) {
    const zone =
      Number(hours) > 14 ? null : knownZone(sign ? `${sign}${hours.padStart(2, '0')}:${minutes}` : name);
    if (zone) return zone;
    throw invalidSchedule(
      `There is no time zone ${JSON.stringify(words)}. Write one such as Europe/Berlin, UTC or UTC+5:30.`,
    );
  }
  const city = `/${name.replaceAll(' ', '_')}`;
  allZones ??= Intl.supportedValuesOf('timeZone');
  const places = allZones.filter((zone) => zone.toLowerCase().endsWith(city));
  // "at Christmas" and "at Easter" are not about islands.
  const isPlace = places.length === 1 && !/^(christmas|easter|wake|center)$/.test(name);
  return REGIONS.get(name) ?? (isPlace ? (places[0] ?? null) : null);
}

export const zoneLabel = (zone: string) => (/^[+-]/.test(zone) ? `UTC${zone}` : zone);

/** "Fri 2027-01-01 09:00:00 Europe/Berlin" */
export function localText(at: number, zone: string): string {
  const wall = new Date(wallClockAt(at, zone));
  return `${wall.toUTCString().slice(0, 3)} ${wall.toISOString().slice(0, 19).replace('T', ' ')} ${zoneLabel(zone)}`;
}
