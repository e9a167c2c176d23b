import { entriesOf, isObject, type JsonObject } from './json.ts';

/** Something about a few of a form's fields, by name. As in a uiSchema, a list's items are under `items`. */
export interface Tree<Value> {
  value?: Value;
  children: Map<string, Tree<Value>>;
}

export function emptyTree<Value>(): Tree<Value> {
  return { children: new Map() };
}

/** What `pick` finds in a uiSchema, with only the branches that lead to it. */
export function treeOf<Value>(ui: JsonObject, pick: (ui: JsonObject) => Value | undefined): Tree<Value> {
  const children = new Map<string, Tree<Value>>();
  for (const [key, child] of entriesOf(ui)) {
    const tree = !key.startsWith('ui:') && isObject(child) && treeOf(child, pick);
    if (tree && !isEmpty(tree)) children.set(key, tree);
  }
  return { value: pick(ui), children };
}

export function isEmpty(tree: Tree<unknown>): boolean {
  return tree.value === undefined && tree.children.size === 0;
}

/** Makes the branch if it is not there. */
export function branchAt<Value>(tree: Tree<Value>, path: readonly string[]): Tree<Value> {
  let branch = tree;
  for (const key of path) {
    if (!branch.children.has(key)) branch.children.set(key, emptyTree());
    branch = branch.children.get(key) as Tree<Value>;
  }
  return branch;
}

export function isIndex(key: string | number): boolean {
  return typeof key === 'number' || /^\d+$/.test(key);
}
