// Rebuilds the designer's copy of CodeMirror, and the licences that go with it. Here, run: npm ci && npm run build

import { readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const STATIC = "../../netspec/designer/static";
const { metafile } = await build({
  entryPoints: ["exports.js"],
  outfile: `${STATIC}/codemirror.min.js`,
  banner: { js: "// CodeMirror 6, built by scripts/codemirror. Its licences are in codemirror.LICENSE.txt." },
  bundle: true,
  minify: true,
  format: "esm",
  metafile: true,
});
const folders = new Set(Object.keys(metafile.inputs).flatMap((path) => path.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
const notices = [...folders].sort().map((folder) => {
  const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`));
  return `${name} ${version}\n\n${readFileSync(`${folder}/LICENSE`, "utf8").trim()}\n`;
});
writeFileSync(`${STATIC}/codemirror.LICENSE.txt`, notices.join("\n---\n\n"));
