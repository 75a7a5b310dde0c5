import { z } from 'zod';
import { WINDOW_NAMES } from '../../../shared/bridge.ts';

const boundsSchema = z.object({
  x: z.int32(),
  y: z.int32(),
  width: z.int32().positive(),
  height: z.int32().positive(),
});
type Bounds = z.output<typeof boundsSchema>;

export const windowStatesSchema = z.partialRecord(
  z.enum(WINDOW_NAMES),
  z.object({ bounds: boundsSchema, maximized: z.boolean(), zoom: z.number().min(-9).max(9) }),
);
export type WindowStates = z.output<typeof windowStatesSchema>;

function overlap(a: Bounds, b: Bounds): number {
  const width = Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x);
  const height = Math.min(a.y + a.height, b.y + b.height) - Math.max(a.y, b.y);
  return Math.max(0, width) * Math.max(0, height);
}

const within = (value: number, least: number, most: number) => Math.max(least, Math.min(value, most));

/** Moves a window wholly onto the screen that holds most of it. If no screen does, it is centred on the primary one. */
export function fitOnScreen(
  wanted: Bounds | Pick<Bounds, 'width' | 'height'>,
  primary: Bounds,
  screens: Bounds[],
): Bounds {
  const placed = 'x' in wanted ? wanted : null;
  const [nearest] = placed
    ? screens
        .filter((one) => overlap(one, placed) > 0)
        .toSorted((a, b) => overlap(b, placed) - overlap(a, placed))
    : [];
  const area = nearest ?? primary;
  const [width, height] = [Math.min(wanted.width, area.width), Math.min(wanted.height, area.height)];
  const [spareX, spareY] = [area.width - width, area.height - height];
  if (!placed || !nearest)
    return { x: area.x + Math.floor(spareX / 2), y: area.y + Math.floor(spareY / 2), width, height };
  return {
    x: within(placed.x, area.x, area.x + spareX),
    y: within(placed.y, area.y, area.y + spareY),
    width,
    height,
  };
}
