// A CodeMirror view in the page's colours, for the spec or for one formula.

import { EditorView, HighlightStyle, Prec, acceptCompletion, autocompletion, bracketMatching, keymap, standardKeymap,
  syntaxHighlighting, tags } from "./codemirror.min.js";

const shade = (colour, share) => `color-mix(in srgb, var(--${colour}) ${share}%, transparent)`;
const underlined = (colour) => ({ backgroundImage: "none", background: shade(colour, 15), textDecoration: `underline wavy var(--${colour})` });

const theme = EditorView.theme({
  "&": { height: "100%", fontSize: "12px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "ui-monospace, Menlo, Consolas, monospace", lineHeight: "18px" },
  ".cm-content": { caretColor: "var(--ink)" },
  ".cm-gutters": { background: "none", border: "none", color: "var(--line)" },
  ".cm-activeLine": { background: shade("positive", 8) },
  ".cm-tooltip": { background: "var(--paper)", border: "1px solid var(--rule)", borderRadius: "6px" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--positive)", color: "var(--paper)" },
  ".cm-completionInfo": { fontFamily: "system-ui, sans-serif" },
  ".cm-lintRange-error": underlined("bad"),
  ".cm-lintRange-warning": underlined("doubt"),
});

const colours = HighlightStyle.define([
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
  { tag: tags.atom, color: "var(--positive)", fontWeight: "700" },
  { tag: tags.string, color: "var(--accent)" },
  { tag: tags.number, color: "var(--negative)" },
]);

// The content security policy forbids <style>. In a shadow root CodeMirror adopts a style sheet, which it allows.
export function mount(host, { label, completions, doc = "", extensions = [] }) {
  const root = host.attachShadow({ mode: "open" });
  return new EditorView({
    root,
    parent: root,
    doc,
    extensions: [
      extensions,
      theme,
      syntaxHighlighting(colours),
      bracketMatching(),
      autocompletion({ override: [completions], icons: false }),
      Prec.high(keymap.of([{ key: "Tab", run: acceptCompletion }])),
      keymap.of(standardKeymap),
      EditorView.contentAttributes.of({ "aria-label": label }),
    ],
  });
}
