export const KB = 1024;

const SIGNIFICANT = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** Three significant digits, or all those before the point. Blank for what was not measured. */
export function figure(value: number | undefined, unit = ""): string {
  return value === undefined ? "" : `${(value < 100 ? SIGNIFICANT : WHOLE).format(value)}${unit}`;
}

export function kilobytes(bytes: number | undefined): string {
  return figure(divide(bytes, KB), " KB");
}

export function verdict(met: boolean | undefined): string {
  return met === undefined ? "" : met ? "met" : "MISSED";
}

/** A quotient, if both of its terms were measured. */
export function divide(dividend: number | undefined, divisor: number | undefined): number | undefined {
  return dividend === undefined || divisor === undefined ? undefined : dividend / divisor;
}
