// Lines of cells on numbered pages, in any script. The windows' own face has only Western letters, so Unifont writes the rest.
import { fileURLToPath } from 'node:url';
import PDFDocument from 'pdfkit';
import { CONTROLS } from '../../../shared/control-characters.ts';

const fontFile = (family: string, weight: number) =>
  fileURLToPath(import.meta.resolve(`@fontsource/${family}/files/${family}-latin-${weight}-normal.woff`));
const FONTS = {
  plain: fontFile('ibm-plex-mono', 400),
  bold: fontFile('ibm-plex-mono', 600),
  other: fontFile('unifont', 400),
};
const [PAGE_WIDTH, PAGE_HEIGHT, MARGIN, GAP] = [595, 842, 40, 6];
const WIDTH = PAGE_WIDTH - 2 * MARGIN;
const BOTTOM = PAGE_HEIGHT - MARGIN - 14;
const [INK, MUTED, RULE, ACCENT] = ['#1c1410', '#665c55', '#ddd5ce', '#b34700'];
const LONGEST_CELL = 200;

const WESTERN = String.raw`\x20-\x7e\xa0-\xff…–—‘’“”•€`;
const RIGHT_TO_LEFT = String.raw`\u0590-\u08ff`;
/** A stretch of right-to-left words is one run, so that it is reversed whole. */
const RUNS = new RegExp(
  `([${WESTERN}]+)|[${RIGHT_TO_LEFT}]+(?: +[${RIGHT_TO_LEFT}]+)*|[^${WESTERN}${RIGHT_TO_LEFT}]+`,
  'gu',
);

export interface Cell {
  text: string;
  /** The one cell of a line that has none takes what is left. */
  width?: number;
  align?: 'right';
  indent?: number;
}

interface Style {
  isBold?: boolean;
  isMuted?: boolean;
  isSmall?: boolean;
  hasRule?: boolean;
  size?: number;
  colour?: string;
}

export type Pages = ReturnType<typeof createPages>;

export function createPages(title: string) {
  const document = new PDFDocument({
    size: 'A4',
    margin: 0,
    font: FONTS.plain,
    lang: 'en',
    info: { Title: title, Creator: 'Governor' },
  });
  let [y, pageNumber] = [MARGIN, 1];
  /** It is written again on each page that its table runs on to. */
  let header: Cell[] | null = null;

  function measure(text: string, size: number, isBold?: boolean) {
    // Unifont ends where emoji begin.
    const plain = text.replace(CONTROLS, ' ').replace(/[\u{10000}-\u{10ffff}\p{Cs}]/gu, '\ufffd');
    const runs = [...plain.matchAll(RUNS)].map(([part, western]) => {
      const font = western ? (isBold ? FONTS.bold : FONTS.plain) : FONTS.other;
      const options = {
        lineBreak: false,
        baseline: 'alphabetic' as const,
        ...(!western && { features: [] }),
      };
      return { part, font, options, width: document.font(font, size).widthOfString(part, options) };
    });
    return { runs, width: runs.reduce((sum, run) => sum + run.width, 0) };
  }

  /** Text that is too long is cut, and never runs into the next cell. */
  function fitted(text: string, room: number, size: number, isBold?: boolean) {
    let length = Math.min(text.length, LONGEST_CELL);
    for (;;) {
      const measured = measure(length < text.length ? `${text.slice(0, length)}…` : text, size, isBold);
      if (measured.width <= room || length === 0) return measured;
      length = Math.min(length - 1, Math.floor((length * room) / measured.width));
    }
  }

  function draw(cells: Cell[], baseline: number, size: number, { isBold, isMuted, colour }: Style): void {
    const rest = WIDTH - cells.reduce((sum, { width = 0 }) => sum + width, 0);
    document.fillColor(colour ?? (isMuted ? MUTED : INK));
    let left = MARGIN;
    for (const { text, width = rest, align, indent = 0 } of cells) {
      // A figure is never cut.
      const measured = align ? measure(text, size, isBold) : fitted(text, width - indent - GAP, size, isBold);
      let x = align ? left + width - measured.width : left + indent;
      for (const run of measured.runs) {
        document.font(run.font, size).text(run.part, x, baseline, run.options);
        x += run.width;
      }
      left += width;
    }
  }

  function footer(): void {
    const cells: Cell[] = [
      { text: `Governor · ${title}` },
      { text: `Page ${pageNumber}`, width: 60, align: 'right' },
    ];
    draw(cells, PAGE_HEIGHT - MARGIN + 8, 7, { isMuted: true });
  }

  /** Begins a new page unless this many points are left. */
  function keepTogether(height: number): void {
    if (y + height <= BOTTOM) return;
    document.addPage();
    [y, pageNumber] = [MARGIN, pageNumber + 1];
    footer();
    if (header) line(header, { isBold: true, hasRule: true, size: 8 });
  }

  function line(cells: Cell[], style: Style = {}): void {
    const size = style.size ?? (style.isSmall ? 6.5 : 8);
    keepTogether(size + (style.isSmall ? 3 : 5));
    y += size + 2;
    draw(cells, y, size, style);
    if (!style.hasRule) return;
    y += 3.5;
    document
      .moveTo(MARGIN, y)
      .lineTo(MARGIN + WIDTH, y)
      .lineWidth(0.5)
      .stroke(RULE);
  }

  footer();
  line([{ text: title }], { isBold: true, size: Math.min(16, WIDTH / (0.62 * title.length)) });
  y += 4;

  return {
    document,
    line,
    keepTogether,
    /** `height` is that of what must follow it on the same page. */
    heading(text: string, height = 60): void {
      header = null;
      y += 16;
      keepTogether(height);
      line([{ text }], { isBold: true, size: 11, colour: ACCENT });
      y += 3;
    },
    header(cells: Cell[]): void {
      line(cells, { isBold: true, hasRule: true, size: 8 });
      header = cells;
    },
    paragraph(text: string): void {
      y += 2;
      for (const [part] of text.matchAll(/\S.{0,103}(?=\s|$)|\S{104}/gu)) line([{ text: part }]);
    },
  };
}
