import { fault, NIL, Num, Struct, Var, variablesIn, type Node } from './nodes.ts';

/**
 * What a unification has bound. Tau's own follows a chain of variables for one link only, so that
 * f(X, Y, X) = f(Y, a, b) succeeds there, and it lets a term contain itself.
 */
export class Bindings {
  readonly #links = new Map<string, Node>();

  lookup(id: string): Node | null {
    return this.#links.get(id)?.apply(this) ?? null;
  }

  unify(first: Node, second: Node): boolean {
    let left = this.#follow(first);
    let right = this.#follow(second);
    // The last argument is a loop, so that a long list needs no stack.
    while (left !== right) {
      if (right instanceof Var) return this.#bind(right, left);
      if (left instanceof Var) return this.#bind(left, right);
      if (left instanceof Num) {
        return right instanceof Num && left.value === right.value && left.is_float === right.is_float;
      }
      if (!(right instanceof Struct) || left.id !== right.id || left.args.length !== right.args.length)
        return false;
      const last = left.args.length - 1;
      if (last < 0) return true;
      for (let index = 0; index < last; index++) {
        if (!this.unify(left.args[index] ?? NIL, right.args[index] ?? NIL)) return false;
      }
      left = this.#follow(left.args[last] ?? NIL);
      right = this.#follow(right.args[last] ?? NIL);
    }
    return true;
  }

  #follow(node: Node): Node {
    const linked = node instanceof Var && this.#links.get(node.id);
    return linked ? this.#follow(linked) : node;
  }

  #bind({ id }: { id: string }, value: Node): boolean {
    if (value instanceof Var && value.id === id) return true;
    if (value instanceof Struct && !value.ground && variablesIn(value.apply(this)).has(id)) {
      throw fault('A variable was unified with a term that contains it. Use a new variable for the result.');
    }
    this.#links.set(id, value);
    return true;
  }
}

export function unify(left: Node, right: Node): Bindings | null {
  const bindings = new Bindings();
  return bindings.unify(left, right) ? bindings : null;
}
