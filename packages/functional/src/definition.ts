import { GraphError } from "@perdure/core";
import { checkOptions, type OptionRule } from "@perdure/core/extend";

export const NAME: OptionRule = [
  (value) => typeof value === "string" && value !== "",
  "a string that is not empty",
];

/** Checks the arguments of `task` or `entrypoint`, and gives the options. */
export function readDefinition<Options extends { readonly name: string }>(
  owner: string,
  nameOrOptions: string | Options,
  rules: Readonly<Record<string, OptionRule>>,
  body: unknown,
): Options {
  const options = (typeof nameOrOptions === "string" ? { name: nameOrOptions } : nameOrOptions) as Options;
  checkOptions(owner, options, rules, ["name"]);
  if (typeof body !== "function" || /Generator/.test(Object.prototype.toString.call(body))) {
    throw new GraphError(
      "INVALID_GRAPH",
      `${owner} needs a function for ${JSON.stringify(options.name)}, and not a generator. To stream, use getWriter().`,
      { node: options.name },
    );
  }
  return options;
}
