export interface Operator {
  priority: number;
  /** The highest priority of each operand. */
  left: number;
  right: number;
}

function table(...rows: [priority: number, type: string, names: string][]): Map<string, Operator> {
  return new Map(
    rows.flatMap(([priority, type, names]) => {
      const [left, right] = [type.startsWith('y'), type.endsWith('y')];
      const operator = { priority, left: priority - Number(!left), right: priority - Number(!right) };
      return names.split(' ').map((name) => [name, operator] as const);
    }),
  );
}

export const INFIX = table(
  [1200, 'xfx', ':- -->'],
  [1100, 'xfy', ';'],
  [1050, 'xfy', '-> *->'],
  [1000, 'xfy', ','],
  [700, 'xfx', '= \\= == \\== @< @=< @> @>= =.. is =:= =\\= < =< > >='],
  [500, 'yfx', '+ - /\\ \\/'],
  [400, 'yfx', '* / // rem mod div xor << >>'],
  [200, 'xfx', '**'],
  [200, 'xfy', '^ :'],
);

export const PREFIX = table(
  [1200, 'fx', ':- ?-'],
  [1150, 'fx', 'dynamic'],
  [900, 'fy', '\\+'],
  [200, 'fy', '- + \\'],
);
