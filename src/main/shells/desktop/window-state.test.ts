import { expect, test } from 'vitest';
import { fitOnScreen } from './window-state.ts';

const box = (x: number, y: number, width: number, height: number) => ({ x, y, width, height });
const [laptop, monitor] = [box(0, 30, 1400, 870), box(-2000, 0, 2000, 1200)];

test.each([
  ['stays where it was', box(-1500, 100, 1000, 700), [laptop, monitor], box(-1500, 100, 1000, 700)],
  ['is centred when its monitor has gone', box(-1500, 100, 1000, 700), [laptop], box(200, 115, 1000, 700)],
  ['shrinks to a smaller screen', box(-2000, 0, 2000, 1200), [laptop], laptop],
  ['comes back from an edge', box(1390, -600, 1000, 700), [laptop], box(400, 30, 1000, 700)],
  [
    'joins the screen with most of it',
    box(-900, 50, 1000, 700),
    [laptop, monitor],
    box(-1000, 50, 1000, 700),
  ],
  ['is centred the first time', { width: 1280, height: 900 }, [laptop, monitor], box(60, 30, 1280, 870)],
])('a window %s', (_name, saved, screens, fitted) => {
  expect(fitOnScreen(saved, laptop, screens)).toEqual(fitted);
});
