export interface Column<Row> {
  readonly heading: string;
  readonly align: "left" | "right";
  cell(row: Row): string;
}

/** A Markdown table, padded so that it also reads well in a terminal. */
export function table<Row>(columns: readonly Column<Row>[], rows: readonly Row[]): string {
  const padded = columns.map(({ heading, align, cell }) => {
    const cells = rows.map(cell);
    const width = Math.max(heading.length, ...cells.map(({ length }) => length));
    const rule = (align === "right" ? ":" : "").padStart(width, "-");
    return [heading, rule, ...cells].map((text) =>
      align === "right" ? text.padStart(width) : text.padEnd(width),
    );
  });
  const line = (at: number): string => `| ${padded.map((column) => column[at]).join(" | ")} |`;
  return Array.from({ length: rows.length + 2 }, (_, at) => line(at)).join("\n");
}
