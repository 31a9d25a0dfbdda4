import { END, START } from "../graph/constants.ts";
import type { DrawnEdge, DrawnNode } from "./drawable-graph.ts";

/** Mermaid reads markup, Markdown and its own syntax in labels, so all but letters, digits and spaces go as entity codes. */
function label(text: string): string {
  // The word is a statement to Mermaid's parser even inside quotes.
  return `"${text.replace(/[^\p{L}\p{N} ]|d(?=irection)/gu, (character) => `#${character.codePointAt(0)};`)}"`;
}

export function toMermaid(nodes: readonly DrawnNode[], edges: readonly DrawnEdge[]): string {
  // Ids of our own, as a name may be a keyword such as "end".
  const ids = new Map(nodes.map(({ id }, at) => [id, `n${at}`]));
  const lines = ["flowchart TD"];
  const open: string[] = [];
  const moveInto = (groups: string[]): void => {
    for (; open.some((name, depth) => name !== groups[depth]); open.pop())
      lines.push(`${"  ".repeat(open.length)}end`);
    for (const name of groups.slice(open.length))
      lines.push(`${"  ".repeat(open.push(name))}subgraph g${lines.length}[${label(name)}]`);
  };
  for (const { id, name } of nodes) {
    moveInto(id.split(":").slice(0, -1));
    const shape = name === START || name === END ? `([${label(name.slice(2, -2))}])` : `(${label(name)})`;
    lines.push("  ".repeat(open.length + 1) + ids.get(id) + shape);
  }
  moveInto([]);
  for (const { source, target, conditional, data } of edges) {
    lines.push(
      `  ${ids.get(source)} ${conditional ? "-.->" : "-->"}${data ? `|${label(data)}|` : ""} ${ids.get(target)}`,
    );
  }
  return `${lines.join("\n")}\n`;
}
