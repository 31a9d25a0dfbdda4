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
  readonly nodes: Record<string, DrawnNode> = Object.create(null);
  readonly edges: DrawnEdge[] = [];

  constructor(plan: Plan, { xray = false }: DrawOptions) {
    this.#add(plan, "", xray === true ? Infinity : Number(xray), []);
  }

  toJSON(): { nodes: DrawnNode[]; edges: DrawnEdge[] } {
    return { nodes: Object.values(this.nodes), edges: this.edges };
  }

  /** A Mermaid flowchart, in which every name is shown as the text that it is. */
  drawMermaid(): string {
    return toMermaid(Object.values(this.nodes), this.edges);
  }

  #add(plan: Plan, prefix: string, depth: number, above: readonly Plan[]): void {
    const within = [...above, plan];
    const innerOf = (node: PlanNode): Plan | undefined => {
      const inner = depth > 0 ? (node.subgraph ?? node.subgraphs[0])?.plan : undefined;
      return inner && !within.includes(inner) ? inner : undefined;
    };
    const idOf = (node: PlanNode, end: string): string =>
      prefix + node.name + (innerOf(node) ? `:${end}` : "");
    for (const node of [plan.start, ...plan.nodes.values(), plan.end]) {
      const inner = innerOf(node);
      const id = prefix + node.name;
      if (inner) this.#add(inner, `${id}:`, depth - 1, within);
      else
        this.nodes[id] = {
          id,
          name: node.name,
          metadata: { ...node.metadata, ...(node.defer && { defer: true }) },
        };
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
