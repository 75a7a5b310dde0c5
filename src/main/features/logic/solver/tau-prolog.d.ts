// The parts of tau-prolog 0.3.4 that are used. It ships no types.
declare module 'tau-prolog' {
  namespace pl {
    type Node = type.Var | type.Num | type.Term;
    interface Links {
      lookup(id: string): Node | null;
    }

    namespace type {
      abstract class Base {
        ground: boolean;
        apply(links: Links): Node;
        rename(thread: Thread): Node;
      }
      class Var extends Base {
        constructor(id: string);
        id: string;
        /** What tells it from a Term. */
        args?: undefined;
      }
      class Num extends Base {
        constructor(value: number, isFloat: boolean);
        value: number;
        is_float: boolean;
      }
      class Term extends Base {
        constructor(id: string, args?: Node[]);
        id: string;
        args: Node[];
        indicator: string;
      }
      class Rule {
        constructor(head: Node, body: Node | null);
        head: Term;
      }
      class State {
        constructor(goal: Node);
        goal: Node;
        error?: boolean;
      }
      class Module {
        constructor(id: string, rules: object, exports: 'all', options: { session: Session });
        rules: Record<string, Rule[]>;
      }
      class Thread {
        points: State[];
        step(): void;
        add_rule(rule: Rule, options: { context_module: string }): void;
        next_free_variable(): Var;
        query(text: string): void;
      }
      class Session {
        thread: Thread;
        modules: { user: Module };
        renamed_variables: object;
      }
    }

    const modules: { system: type.Module; lists: type.Module };
    let unify: (left: Node, right: Node) => Links | null;
    let compare: (left: Node, right: Node) => number;
    function create(): type.Session;
  }
  export = pl;
}

declare module 'tau-prolog/modules/lists.js' {
  export default function load(pl: object): void;
}
