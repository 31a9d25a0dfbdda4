import { END, START } from "../graph/constants.ts";
import { type Plan, type PlanNode, waysFrom } from "../graph/plan.ts";
import { toMermaid } from "./mermaid.ts";

export interface DrawnNode {
  /** Its name, after those of the expanded subgraphs that it is in, joined by `:`. */
  readonly id: string;
  readonly name: string;
  readonly metadata: Readonly<Record<string, unknown>>;
}

export interface DrawnEdge {
  readonly source: string;
  readonly target: string;
  /** Whether a router or a `Command` decides if it is taken. */
  readonly conditional: boolean;
  /** The router's label for it, if that is not the node's name. */
  readonly data?: string;
}

export interface DrawOptions {
  /** Shows what is inside subgraphs: all the way down, or for so many levels. */
  readonly xray?: boolean | number | undefined;
}

/** A graph's nodes and edges. */
export class DrawableGraph {
  /** By id. */
  readonly nodes: Readonly<Record<string, DrawnNode>>;
  readonly #nodes: DrawnNode[] = [];
  readonly edges: DrawnEdge[] = [];

  constructor(plan: Plan, { xray = false }: DrawOptions) {
    this.#add(plan, "", xray === true ? Infinity : Number(xray), []);
    this.nodes = Object.fromEntries(this.#nodes.map((node) => [node.id, node]));
  }

  toJSON(): { nodes: DrawnNode[]; edges: DrawnEdge[] } {
    return { nodes: this.#nodes, edges: this.edges };
  }

  /** A Mermaid flowchart, in which every name is shown as the text that it is. */
  drawMermaid(): string {
    return toMermaid(this.#nodes, this.edges);
  }

  #add(plan: Plan, prefix: string, depth: number, above: readonly Plan[]): void {
    const within = [...above, plan];
    // A node that calls several graphs is drawn as those, one after another.
    const partsOf = (node: PlanNode): [id: string, inner: Plan][] =>
      (depth > 0 ? (node.subgraph ? [node.subgraph] : node.subgraphs) : [])
        .filter((inner) => !within.includes(inner.plan))
        .map((inner, nth) => [`${prefix}${node.name}${nth > 0 ? `|${nth}` : ""}:`, inner.plan]);
    const idOf = (node: PlanNode, end: string): string => {
      const part = partsOf(node).at(end === START ? 0 : -1);
      return part ? part[0] + end : prefix + node.name;
    };
    for (const node of [plan.start, ...plan.nodes.values(), plan.end]) {
      const parts = partsOf(node);
      parts.forEach(([id, inner], nth) => {
        this.#add(inner, id, depth - 1, within);
        if (nth > 0)
          this.edges.push({ source: parts[nth - 1]?.[0] + END, target: id + START, conditional: false });
      });
      const id = prefix + node.name;
      if (parts.length === 0)
        this.#nodes.push({
          id,
          name: node.name,
          metadata: { ...node.metadata, ...(node.defer && { defer: true }) },
        });
      const drawn = new Set<string>();
      const ways = node === plan.end ? [] : waysFrom(plan, node);
      if (ways.length === 0 && node !== plan.end) ways.push({ to: plan.end, conditional: false });
      for (const { to, conditional, label } of ways) {
        const edge = {
          source: idOf(node, END),
          target: idOf(to, START),
          conditional,
          ...(label !== undefined && label !== to.name && { data: label }),
        };
        if (drawn.size < drawn.add(JSON.stringify(edge)).size) this.edges.push(edge);
      }
    }
  }
}
