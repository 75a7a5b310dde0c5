// Brings quarantined facts back into use: one that is named, or all that the schema has come to fit.
import { GovernorError } from '../../../shared/errors.ts';
import type { AuthorizedCall } from '../../platform/operations/operation.ts';
import { syncGuardFactStatus } from '../guards/guard-facts.ts';
import type { World } from '../logic/types.ts';
import { lossesSince, reasonsFor } from './classify.ts';
import { flagsOf, setMarks } from './fact-flags.ts';
import { type JobParts, typesByEntity } from './scan.ts';
import type { Version } from './schema/versions.ts';

const NOT_HELD = { held_at: null, held_for: null, held_from: null };

/** The error is the same whether the id is unknown, belongs to another context, or is not quarantined. */
const notHeld = () =>
  new GovernorError(
    'UNKNOWN_PROPOSITION',
    'No quarantined fact in that context has that id. Check both ids.',
  );

export async function release(
  parts: JobParts,
  call: AuthorizedCall,
  world: World,
  handle: string,
): Promise<void> {
  const { logic } = parts;
  if ((await logic.count(world, { handles: [handle], status: 'quarantined' })) === 0) throw notHeld();
  await syncGuardFactStatus(parts, call, world, [handle], 'active');
  await logic.edit(world, async (editor) => {
    if ((await editor.setStatus([handle], 'active')).length === 0) throw notHeld();
    const { heldFor, releasedFrom } = (await flagsOf(logic, world, [handle]))(handle);
    const released_from = JSON.stringify([...new Set([...releasedFrom, ...heldFor])]);
    await setMarks(logic, [{ handle, ...NOT_HELD, released_from }]);
  });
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
        const flags = await flagsOf(
          logic,
          world,
          held.map(({ handle }) => handle),
        );
        const handles: string[] = [];
        for (const fact of held) {
          const { heldAt, heldFrom, releasedFrom } = flags(fact.handle);
          const lossesOf = losses.get(heldFrom) ?? (await lossesSince(logic, heldFrom, version));
          losses.set(heldFrom, lossesOf);
          const fits = reasonsFor(fact, types, lossesOf).every((reason) => releasedFrom.includes(reason));
          // Why an imported fact was held is not known here.
          if (fits && heldAt !== null) handles.push(fact.handle);
        }
        fitting += handles.length;
        if (isPreview || handles.length === 0) continue;
        await syncGuardFactStatus(parts, call, world, handles, 'active');
        await logic.edit(world, async (editor) => {
          const released = await editor.setStatus(handles, 'active');
          await setMarks(
            logic,
            released.map((handle) => ({ handle, ...NOT_HELD })),
          );
        });
      }
    }
    return fitting;
  });
}
