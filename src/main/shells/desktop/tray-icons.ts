// Each state has an outline of its own, since a menu bar may draw them all in one colour.
import { nativeImage, type NativeImage } from 'electron';
import type { State } from '../../features/monitoring/alerts/status.ts';

const SIZE = 16;
const INK = '141414';

/** "#" is the colour and "o" is ink. Each colour shows on a light panel and on a dark one. */
const DRAWINGS: Record<State, { colour: string; rows: string }> = {
  fine: {
    colour: 'ff5c16',
    rows: `
      .##############.
      .##############.
      .####oooooo####.
      .###oooooooo###.
      .###oo#########.
      .###oo#########.
      .###oo##oooo###.
      .###oo##oooo###.
      .###oo####oo###.
      .###oooooooo###.
      .####oooooo####.
      ..############..
      ...##########...
      ....########....
      ......####......
      .......##.......`,
  },
  tight: {
    colour: 'd99a00',
    rows: `
      ..############..
      ..############..
      ...##......##...
      ...##......##...
      ...###....###...
      ....###..###....
      .....######.....
      ......####......
      ......####......
      .....##..##.....
      ....##....##....
      ...##..##..##...
      ...##.####.##...
      ...##########...
      ..############..
      ..############..`,
  },
  'needs-you': {
    colour: 'ff4d5e',
    rows: `
      .......##.......
      ......####......
      ......####......
      .....######.....
      .....##oo##.....
      ....###oo###....
      ....###oo###....
      ...####oo####...
      ...####oo####...
      ..#####oo#####..
      ..############..
      .######oo######.
      .######oo######.
      ################
      ################
      ................`,
  },
  locked: {
    colour: '929292',
    rows: `
      .....######.....
      ....########....
      ...###....###...
      ...##......##...
      ...##......##...
      ...##......##...
      .##############.
      .##############.
      .######oo######.
      .#####oooo#####.
      .#####oooo#####.
      .######oo######.
      .######oo######.
      .######oo######.
      .##############.
      .##############.`,
  },
  frozen: {
    colour: '2f9bf0',
    rows: `
      .....######.....
      ...##########...
      ..############..
      .##############.
      .###ooo##ooo###.
      ####ooo##ooo####
      ####ooo##ooo####
      ####ooo##ooo####
      ####ooo##ooo####
      ####ooo##ooo####
      ####ooo##ooo####
      .###ooo##ooo###.
      .##############.
      ..############..
      ...##########...
      .....######.....`,
  },
};

const bgra = (hex: string) => [...Buffer.from(hex, 'hex').toReversed(), 255];
const CLEAR = [0, 0, 0, 0];

function bitmapOf(state: State, scale: number, ink: number[]): Buffer {
  const { colour, rows } = DRAWINGS[state];
  const palette: Record<string, number[]> = { '#': bgra(colour), o: ink };
  const enlarged = <Item>(items: Item[]) => items.flatMap((item) => Array<Item>(scale).fill(item));
  const cells = enlarged(rows.trim().split(/\s+/)).flatMap((row) => enlarged(row.split('')));
  return Buffer.from(cells.flatMap((cell) => palette[cell] ?? CLEAR));
}

export function trayIcon(state: State): NativeImage {
  // macOS keeps only the outline, so there the ink is cut out of it.
  const isTemplate = process.platform === 'darwin';
  const image = nativeImage.createEmpty();
  for (const scaleFactor of [1, 2, 3]) {
    const side = SIZE * scaleFactor;
    const bitmap = bitmapOf(state, scaleFactor, isTemplate ? CLEAR : bgra(INK));
    const buffer = nativeImage.createFromBitmap(bitmap, { width: side, height: side }).toPNG();
    image.addRepresentation({ scaleFactor, buffer });
  }
  image.setTemplateImage(isTemplate);
  return image;
}
