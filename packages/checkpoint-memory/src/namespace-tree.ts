import type { ItemAddress, Namespace } from "@perdure/checkpoint";

interface Branch<Entry> {
  readonly children: Map<string, Branch<Entry>>;
  /** The entries of exactly this namespace, by key. */
  readonly own: Map<string, Entry>;
  /** The entries of this namespace and of all below it, oldest first. */
  readonly all: Set<Entry>;
}

/** Entries by namespace and key. Every level lists all that is below it, so reading a prefix needs no merge. */
export class NamespaceTree<Entry extends ItemAddress> {
  readonly #root: Branch<Entry> = emptyBranch();

  get size(): number {
    return this.#root.all.size;
  }

  get({ namespace, key }: ItemAddress): Entry | undefined {
    return this.#find(namespace)?.own.get(key);
  }

  /** The entry's address must be free. */
  add(entry: Entry): void {
    let branch = this.#root;
    branch.all.add(entry);
    for (const label of entry.namespace) {
      const child = branch.children.get(label) ?? emptyBranch();
      branch.children.set(label, child);
      child.all.add(entry);
      branch = child;
    }
    branch.own.set(entry.key, entry);
  }

  /** The entry must be in the tree. Branches that it leaves empty go too. */
  delete(entry: Entry): void {
    let branch = this.#root;
    branch.all.delete(entry);
    for (const label of entry.namespace) {
      const child = branch.children.get(label) as Branch<Entry>;
      child.all.delete(entry);
      if (child.all.size === 0) branch.children.delete(label);
      branch = child;
    }
    branch.own.delete(entry.key);
  }

  /** A live view of the entries at and below a prefix, oldest first. */
  entries(prefix: Namespace): Iterable<Entry> {
    return this.#find(prefix)?.all ?? [];
  }

  /** The namespaces at and below a prefix that have an entry of their own. */
  namespaces(prefix: Namespace): Namespace[] {
    const found: Namespace[] = [];
    const visit = (branch: Branch<Entry>): void => {
      const [entry] = branch.own.values();
      if (entry !== undefined) found.push(entry.namespace);
      for (const child of branch.children.values()) visit(child);
    };
    visit(this.#find(prefix) ?? emptyBranch());
    return found;
  }

  #find(namespace: Namespace): Branch<Entry> | undefined {
    let branch: Branch<Entry> | undefined = this.#root;
    for (const label of namespace) branch = branch?.children.get(label);
    return branch;
  }
}

function emptyBranch<Entry>(): Branch<Entry> {
  return { children: new Map(), own: new Map(), all: new Set() };
}
