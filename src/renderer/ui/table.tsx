import { type ReactNode, useState } from 'react';
import { Button } from './button.tsx';

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  /** `number` aligns right. `wide` takes the spare width and wraps; the others keep to one line. */
  kind?: 'number' | 'wide';
}

interface TableProps<Row> {
  label: string;
  columns: Column<Row>[];
  rows: readonly Row[];
  keyOf: (row: Row) => string | number;
  /** Shown in place of a table with no rows. */
  empty?: ReactNode;
  /** Returns each row a button that opens this beneath it: the place for atomic units, codes and ids. */
  details?: (row: Row) => ReactNode;
  /** That button's word, if not "Details". */
  detailsName?: string;
}

type RowProps<Row> = { row: Row } & Pick<TableProps<Row>, 'columns' | 'details' | 'detailsName'>;

function TableRow<Row>({ row, columns, details, detailsName = 'Details' }: RowProps<Row>) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <tr>
        {columns.map(({ title, kind, cell }) => (
          <td key={title} className={kind}>
            {cell(row)}
          </td>
        ))}
        {details && (
          <td className="number">
            <Button look="link" aria-expanded={open} onClick={() => setOpen(!open)}>
              {detailsName}
            </Button>
          </td>
        )}
      </tr>
      {open && (
        <tr className="row-details">
          <td colSpan={columns.length + 1}>{details?.(row)}</td>
        </tr>
      )}
    </>
  );
}

export function Table<Row>({ rows, keyOf, empty, label, ...table }: TableProps<Row>) {
  const { columns, details } = table;
  if (rows.length === 0) return empty;
  return (
    <table className="table" aria-label={label}>
      <thead>
        <tr>
          {columns.map(({ title, kind }) => (
            <th key={title} scope="col" className={kind}>
              {title}
            </th>
          ))}
          {details && (
            <th scope="col">
              <span className="visually-hidden">Details</span>
            </th>
          )}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <TableRow key={keyOf(row)} row={row} {...table} />
        ))}
      </tbody>
    </table>
  );
}
