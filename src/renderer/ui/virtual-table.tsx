import { useVirtualizer } from '@tanstack/react-virtual';
import { useEffect, useRef, type KeyboardEvent, type ReactNode } from 'react';
import type { Column } from './table.tsx';

export interface SizedColumn<Row> extends Column<Row> {
  /** In characters. A column without one shares what is left. */
  width?: number;
  /** Left out in a narrow window. */
  optional?: boolean;
}

interface VirtualTableProps<Row> {
  label: string;
  columns: SizedColumn<Row>[];
  rows: readonly Row[];
  keyOf: (row: Row) => string | number;
  /** The lines of text in every row. */
  lines: 1 | 2;
  /** False while more rows may follow. */
  isComplete: boolean;
  /** Called with the range of rows that are rendered, from `start` up to `end`. */
  onRange: (start: number, end: number, isAtTop: boolean) => void;
  /** Shown after the last row. */
  children: ReactNode;
}

const HEAD_PX = 36;
const STEPS: Record<string, number> = { ArrowDown: 1, ArrowUp: -1 };

/** The arrow keys go from one row's first link or button to the next row's. */
function moveFocus(event: KeyboardEvent<HTMLElement>) {
  const step = STEPS[event.key];
  if (!step || !(event.target instanceof Element) || !event.currentTarget.contains(event.target)) return;
  const rows = [...event.currentTarget.querySelectorAll('tbody tr[aria-rowindex]')];
  const row = event.target.closest('tr');
  const next = row && rows[rows.indexOf(row) + step];
  if (!next) return;
  event.preventDefault();
  next.querySelector<HTMLElement>('a, button')?.focus({ preventScroll: true });
  next.scrollIntoView({ block: 'nearest' });
}

/** A table that draws only the rows in view, so that it may hold any number. It fills the height that it is given. */
export function VirtualTable<Row>(table: VirtualTableProps<Row>) {
  const { label, columns, rows, keyOf, lines, isComplete, onRange, children } = table;
  const scroller = useRef<HTMLDivElement>(null);
  const rowPx = 14 + 20 * lines;
  // oxlint-disable-next-line react/incompatible-library -- nothing that it gives is memoised or passed on
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowPx,
    scrollMargin: HEAD_PX,
    overscan: 6,
  });
  const items = virtualizer.getVirtualItems();
  const [start, end] = [items[0]?.index ?? 0, (items.at(-1)?.index ?? -1) + 1];
  const isAtTop = !virtualizer.scrollOffset;
  useEffect(() => onRange(start, end, isAtTop), [onRange, start, end, isAtTop]);

  const gap = (count: number) => count > 0 && <tr aria-hidden style={{ height: count * rowPx }} />;
  return (
    // oxlint-disable-next-line jsx-a11y/no-static-element-interactions -- it hears keys pressed on the rows' links
    <div ref={scroller} className="virtual" onKeyDown={moveFocus}>
      {rows.length > 0 && (
        <table className="table" aria-label={label} aria-rowcount={isComplete ? rows.length + 1 : -1}>
          <thead>
            <tr aria-rowindex={1} style={{ height: HEAD_PX }}>
              {columns.map(({ title, kind, width, optional }) => (
                <th
                  key={title}
                  scope="col"
                  className={kind}
                  data-optional={optional}
                  style={{ width: width && `${width + 3}ch` }}
                >
                  {title}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {gap(start)}
            {rows.slice(start, end).map((row, offset) => (
              <tr key={keyOf(row)} aria-rowindex={start + offset + 2} style={{ height: rowPx }}>
                {columns.map(({ title, kind, cell, optional }) => (
                  <td key={title} className={kind} data-optional={optional}>
                    {cell(row)}
                  </td>
                ))}
              </tr>
            ))}
            {gap(rows.length - end)}
          </tbody>
        </table>
      )}
      {children}
    </div>
  );
}
