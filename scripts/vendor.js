/* Copies the libraries that the pages run on from node_modules. With --check, fails if a copy differs. */
import { readFileSync, writeFileSync } from "node:fs";

const FOLDER = "engine/surestep/report/html/assets/vendor";
const COPIES = [
  { name: "preact", library: "preact", file: "dist/preact.mjs" },
  { name: "hooks", library: "preact", file: "hooks/dist/hooks.mjs" },
  { name: "htm", library: "htm", file: "dist/htm.mjs" },
  { name: "dagre", library: "@dagrejs/dagre", file: "dist/dagre.esm.js" },
];

for (const { name, library, file } of COPIES) {
  const read = (path) => readFileSync(`node_modules/${library}/${path}`, "utf8").trim();
  const code = read(file)
    .replace(/\n\/\/# sourceMappingURL=.*|\n\/\*! For license information.*/g, "")
    .replace('from"preact"', 'from"./preact.js"')
    .replace(/export default (function.*)/s, `const ${name}=$1;export{${name}};`);
  const { version } = JSON.parse(read("package.json"));
  const copy = `/*! ${library} ${version}\n\n${read("LICENSE")}\n*/\n${code}\n`;
  const target = `${FOLDER}/${name}.js`;
  if (!process.argv.includes("--check")) writeFileSync(target, copy);
  else if (readFileSync(target, "utf8") !== copy) throw new Error(`${target} is stale: npm run vendor`);
}
