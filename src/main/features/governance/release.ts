// Brings quarantined facts back into use: one that is named, or all that the schema has come to fit.
import { GovernorError } from '../../../shared/errors.ts';
import type { AuthorizedCall } from '../../platform/operations/operation.ts';
import type { World } from '../logic/types.ts';
import { lossesSince, reasonsFor } from './classify.ts';
import { marksOf, moveFacts } from './fact-marks.ts';
import { type JobParts, typesByEntity } from './scan.ts';
import type { Version } from './schema/versions.ts';

const NOT_HELD = { held_at: null, held_for: null, held_from: null };

/** The error is the same whether the id is unknown, belongs to another context, or is not quarantined. */
const notHeld = () =>
  new GovernorError(
    'UNKNOWN_PROPOSITION',
    'No quarantined fact in that context has that id. Check both ids.',
  );

export async function release(parts: JobParts, call: AuthorizedCall, world: World, handle: string) {
  const { logic } = parts;
  if ((await logic.count(world, { handles: [handle], status: 'quarantined' })) === 0) throw notHeld();
  const { heldFor, releasedFrom } = (await marksOf(logic, [{ handle }]))(world, handle);
  const released_from = JSON.stringify([...new Set([...releasedFrom, ...heldFor])]);
  const marks = [{ handle, ...NOT_HELD, released_from }];
  if ((await moveFacts(parts, call, { world, to: 'active', marks })) === 0) throw notHeld();
}

/**
 * A fact fits again once all its types are declared, and have lost nothing since the version that it was swept from.
 * Gives how many do. Such a release excuses nothing, so the same change would hold the fact again.
 */
export function releaseFitting(
  parts: JobParts,
  call: AuthorizedCall,
  version: Version,
  worlds: World[],
  isPreview: boolean,
) {
  const { logic, jobs } = parts;
  const losses = new Map<string | null, Awaited<ReturnType<typeof lossesSince>>>();
  const job = { world: null, passes: [...worlds, ...worlds], signal: call.signal };

  return jobs.run({ kind: isPreview ? 'preview' : 'release', ...job }, async (scan) => {
    let fitting = 0;
    for (const world of worlds) {
      const types = await typesByEntity(scan(world), () => true);
      for await (const page of scan(world)) {
        const held = page.filter(({ status }) => status === 'quarantined');
        const markOf = await marksOf(logic, held);
        const marks = [];
        for (const fact of held) {
          const { heldAt, heldFrom, releasedFrom } = markOf(world, fact.handle);
          const lossesOf = losses.get(heldFrom) ?? (await lossesSince(logic, heldFrom, version));
          losses.set(heldFrom, lossesOf);
          const fits = reasonsFor(fact, types, lossesOf).every((reason) => releasedFrom.includes(reason));
          // Why an imported fact was held is not known here.
          if (fits && heldAt !== null) marks.push({ handle: fact.handle, ...NOT_HELD });
        }
        fitting += marks.length;
        if (!isPreview && marks.length > 0) await moveFacts(parts, call, { world, to: 'active', marks });
      }
    }
    return fitting;
  });
}
