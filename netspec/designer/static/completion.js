// What may be typed next: keys and words from the spec's JSON Schema, and the design's own names.

import { ask } from "./api.js";
import { on, state } from "./state.js";

const TOKENS = /#.*|"""[^]*?(?:"""|$)|"(?:\\.|[^"\\\n])*"?|'[^'\n]*'?|[\w-]+|[\n[\]{}=,]/g;
const NAMING = ["from", "mask", "outputs", "when", "expect", "input", "node", "only"];
const ARGUMENTS = { min: "(a, b)", max: "(a, b)", sum: "(group)", where: "(condition, a, b)", at_least: "(2, a, b, c)", match: "(sequence, place, pattern)" };

// The names are those of the last text that could be read, since one that is being typed often cannot.
let schema = null, names = {}, columns = [];
on("checked", () => { if (state.design.parsed) names = state.design.names; });
on("columns", (listing) => { columns = listing.columns.map(({ name }) => name); });

const named = (...sections) => sections.flatMap((section) => (names[section] ?? []).map((label) => ({ label, detail: section.slice(0, -1) })));

// A CodeMirror completion source for a formula or a rule.
export function formulaCompletions(context) {
  const word = context.matchBefore(/[\p{L}_][\p{L}\d_.]*/u);
  if (!word && !context.explicit) return null;
  const spelled = (name) => (/^[\p{L}_][\p{L}\d_]*$/u.test(name) ? name : `\`${name.replaceAll("`", "``")}\``);
  const calls = [...state.file.functions, ...(names.activations ?? [])];
  const options = [
    ...named("inputs", "nodes", "parameters").map((option) => ({ ...option, apply: spelled(option.label), boost: 1 })),
    ...calls.map((label) => ({ label, detail: ARGUMENTS[label] ?? "(x)", apply: `${label}(` })),
  ];
  return { from: word?.from ?? context.pos, options };
}

// A CodeMirror completion source for a whole spec.
export async function specCompletions(context) {
  const { path, isValue, isHeader, partial } = placeOf(context.state.sliceDoc(0, context.pos));
  if (partial.startsWith("#") || (!partial && !context.explicit)) return null;
  const quote = /^["']/.exec(partial)?.[0] ?? "", key = path.at(-1);
  if (isValue && ["formula", "rule"].includes(key)) return quote ? formulaCompletions(context) : null;
  if (isValue && /^[-\d]/.test(partial)) return null;
  schema ??= await ask("schema").catch(() => null);
  const forms = schema ? formsAt(path) : [];
  const own = NAMING.includes(key) ? named("inputs", "nodes") : key === "column" ? columns.map((label) => ({ label })) : [];
  const known = isValue
    ? forms.flatMap((form) => form.enum ?? (form.type === "boolean" && !("const" in form) ? [true, false] : [])).map((label) => ({ label }))
    : forms.flatMap((form) => Object.entries(form.properties ?? {})).map(([label, { description }]) => ({ label, info: description }));
  const isClosed = quote && context.state.sliceDoc(context.pos, context.pos + 1) === quote;
  const spelled = (label) => {
    if (quote) return label + (isClosed ? "" : quote);
    const written = !isValue && /^[\w-]+$/.test(label) ? label : JSON.stringify(label);
    return isValue || isHeader || !path.length ? written : `${written} = `;
  };
  const options = [...known, ...own].map((option) => ({ ...option, label: String(option.label), apply: spelled(option.label) }));
  return { from: context.pos - partial.length + quote.length, options };
}

// Where the end of this text is: under which keys, and in which unfinished word.
function placeOf(text) {
  let table = [], keys = [], isValue = false, isHeader = false, partial = "";
  const open = [], path = () => [...(open.at(-1)?.path ?? table), ...keys];
  for (const { 0: token, index } of text.matchAll(TOKENS)) {
    if (index + token.length === text.length && /^[\w#"'-]/.test(token)) {
      partial = token;
    } else if (token === "[" && !isValue && !open.length) {
      [table, isHeader] = [[], true];
    } else if (token === "[" || token === "{") {
      open.push({ path: path(), isList: token === "[" });
      [keys, isValue] = [[], token === "["];
    } else if (token === "]" || token === "}") {
      if (isHeader) table = path();
      open.pop();
      [keys, isValue] = [[], true];
    } else if (token === "=") isValue = true;
    else if (token === ",") [keys, isValue] = [[], Boolean(open.at(-1)?.isList)];
    else if (token === "\n") {
      if (!open.length) [keys, isValue, isHeader] = [[], false, false];
    } else if (!isValue && token[0] !== "#") keys.push(token.replace(/^["']|["']$/g, ""));
  }
  return { path: path(), isValue, isHeader, partial };
}

// Every form that the schema allows at a path. A variant holds what a spec does.
function formsAt(path) {
  const keys = path[0] === "variants" && path.length > 1 ? path.slice(2) : path;
  return keys.reduce((forms, key) => forms.flatMap((form) => formsOf(form.properties?.[key] ?? form.additionalProperties)), [schema]);
}

function formsOf(form) {
  if (typeof form !== "object") return [];
  if (form.$ref) return formsOf(schema.$defs[form.$ref.split("/").at(-1)]);
  return [form, ...[...(form.anyOf ?? []), form.items].flatMap(formsOf)];
}
